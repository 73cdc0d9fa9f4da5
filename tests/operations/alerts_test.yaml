# For `promtool test rules`. An alert must fire once for the release "sick", and for no other.
rule_files: [../../deploy/helm/natvocab/files/alerts.yaml]
tests:
  - name: The last vocab service vanishes
    interval: 1m
    input_series:
      - {series: 'natvocab_database_up{release="sick"}', values: 1x10 stale}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabUnwatched", alertstate="firing"})
        eval_time: 25m
        exp_samples: [{labels: '{}', value: 1}]
      - expr: count by (release) (ALERTS{alertname="NatvocabUnwatched", alertstate="firing"})
        eval_time: 15m
        exp_samples: []

  - name: Every replica is down or gone, not just one, and not another application's
    interval: 1m
    input_series:
      - {series: 'natvocab_database_up{release="sick"}', values: 1x30}
      - {series: 'natvocab_database_up{release="well"}', values: 1x30}
      - {series: 'up{release="sick", component="worker", pod="1"}', values: 1x5 stale}
      - {series: 'up{release="sick", component="worker", pod="2"}', values: 1x5 0x25}
      - {series: 'up{release="well", component="worker", pod="1"}', values: 0x30}
      - {series: 'up{release="well", component="worker", pod="2"}', values: 1x30}
      - {series: 'up{release="other", component="worker"}', values: 0x30}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabPartDown", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: One replica restarts often, rather than each once
    interval: 1m
    input_series:
      - {series: 'natvocab_database_up{release="sick"}', values: 1x30}
      - {series: 'natvocab_database_up{release="well"}', values: 1x30}
      - {series: 'process_start_time_seconds{release="sick", component="vocab"}', values: 1 1 2 2 3 3 4x5}
      - {series: 'process_start_time_seconds{release="well", component="vocab", pod="1"}', values: 1x5 2x5}
      - {series: 'process_start_time_seconds{release="well", component="vocab", pod="2"}', values: 1x5 2x5}
      - {series: 'process_start_time_seconds{release="well", component="vocab", pod="3"}', values: 1x5 2x5}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabRestarting", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: One replica's outage lasts
    interval: 1m
    input_series:
      - {series: 'natvocab_database_up{release="sick", pod="1"}', values: 1x10}
      - {series: 'natvocab_database_up{release="sick", pod="2"}', values: 1x5 0x5}
      - {series: 'natvocab_database_up{release="well"}', values: 1x8 0 0}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabDatabaseDown", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: A write finds no room
    interval: 1m
    input_series:
      - {series: 'natvocab_database_errors_total{release="sick", kind="full"}', values: 0x5 1x5}
      - {series: 'natvocab_database_errors_total{release="well", kind="full"}', values: 7x10}
      - {series: 'natvocab_database_errors_total{release="well", kind="conflict"}', values: 0+1x10}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabDatabaseFull", alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: Images wait and no replica publishes
    interval: 1m
    input_series:
      - {series: 'natvocab_oldest_stale_seconds{release="sick", pod="1"}', values: 9x20}
      - {series: 'natvocab_recomputing_datasets{release="sick", pod="2"}', values: 1x20}
      - {series: 'natvocab_rpc_calls_total{release="sick", method="PipelineService/PublishBatch", code="OK"}', values: 0+1x5 5x15}
      - {series: 'natvocab_oldest_stale_seconds{release="well"}', values: 9x20}
      - {series: 'natvocab_rpc_calls_total{release="well", pod="1", method="PipelineService/PublishBatch", code="OK"}', values: 5x20}
      - {series: 'natvocab_rpc_calls_total{release="well", pod="2", method="PipelineService/PublishBatch", code="OK"}', values: 0+1x20}
      - {series: 'natvocab_oldest_stale_seconds{release="idle"}', values: 0x20}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabPipelineStuck", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: The wait is long, and is not summed over replicas
    interval: 1m
    input_series:
      - {series: 'natvocab_oldest_stale_seconds{release="sick", pod="1"}', values: 0+60x20}
      - {series: 'natvocab_oldest_stale_seconds{release="sick", pod="2"}', values: 0+60x20}
      - {series: 'natvocab_oldest_stale_seconds{release="well", pod="1"}', values: 290x20}
      - {series: 'natvocab_oldest_stale_seconds{release="well", pod="2"}', values: 290x20}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabLagging", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: It outlasts a bulk load
    interval: 1m
    input_series:
      - {series: 'natvocab_full_datasets{release="sick", pod="1"}', values: 1x20}
      - {series: 'natvocab_full_datasets{release="sick", pod="2"}', values: 1x20}
      - {series: 'natvocab_full_datasets{release="well", pod="1"}', values: 0x9 1x10}
      - {series: 'natvocab_full_datasets{release="well", pod="2"}', values: 0x9 1x10}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabWritesHeldBack", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: An image stays parked
    interval: 1m
    input_series:
      - {series: 'natvocab_parked_images{release="sick", pod="1"}', values: 1x20}
      - {series: 'natvocab_parked_images{release="sick", pod="2"}', values: 1x20}
      - {series: 'natvocab_parked_images{release="well", pod="1"}', values: 1x5 0x15}
      - {series: 'natvocab_parked_images{release="well", pod="2"}', values: 1x5 0x15}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabImagesParked", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: The server fails, rather than its callers
    interval: 1m
    input_series:
      - {series: 'natvocab_rpc_calls_total{release="sick", method="AnnotationsService/Submit", code="OK"}', values: 0+90x20}
      - {series: 'natvocab_rpc_calls_total{release="sick", method="AnnotationsService/Submit", code="INTERNAL"}', values: 0+10x20}
      - {series: 'natvocab_rpc_calls_total{release="well", method="AnnotationsService/Submit", code="INVALID_ARGUMENT"}', values: 0+96x20}
      - {series: 'natvocab_rpc_calls_total{release="well", method="AnnotationsService/Submit", code="UNAVAILABLE"}', values: 0+4x20}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabCallsFailing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: The gateway fails, rather than its callers
    interval: 1m
    input_series:
      - {series: 'natvocab_http_requests_total{release="sick", status="200"}', values: 0+90x20}
      - {series: 'natvocab_http_requests_total{release="sick", status="503"}', values: 0+10x20}
      - {series: 'natvocab_http_requests_total{release="well", status="404"}', values: 0+96x20}
      - {series: 'natvocab_http_requests_total{release="well", status="503"}', values: 0+4x20}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabRequestsFailing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: Writes are slow, rather than calls that wait
    interval: 1m
    input_series:
      - {series: 'natvocab_rpc_seconds_bucket{release="sick", method="AnnotationsService/Submit", le="2.5"}', values: 0+90x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="sick", method="AnnotationsService/Submit", le="5.0"}', values: 0+100x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="sick", method="AnnotationsService/Submit", le="+Inf"}', values: 0+100x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="well", method="AnnotationsService/Submit", le="2.5"}', values: 0+96x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="well", method="AnnotationsService/Submit", le="5.0"}', values: 0+100x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="well", method="AnnotationsService/Submit", le="+Inf"}', values: 0+100x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="well", method="AnnotationsService/Wait", le="2.5"}', values: 0+0x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="well", method="AnnotationsService/Wait", le="5.0"}', values: 0+100x20}
      - {series: 'natvocab_rpc_seconds_bucket{release="well", method="AnnotationsService/Wait", le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabSlowWrites", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: The lag is long, and is not summed over replicas
    interval: 1m
    input_series:
      - {series: 'natvocab_connector_lag_seconds{release="sick", pod="1"}', values: 1500+60x20}
      - {series: 'natvocab_connector_lag_seconds{release="sick", pod="2"}', values: 1500+60x20}
      - {series: 'natvocab_connector_lag_seconds{release="well", pod="1"}', values: 1700x20}
      - {series: 'natvocab_connector_lag_seconds{release="well", pod="2"}', values: 1700x20}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabConnectorLagging", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: The key stays wrong
    interval: 1m
    input_series:
      - {series: 'natvocab_connections_unreadable{release="sick", pod="1"}', values: 1x20}
      - {series: 'natvocab_connections_unreadable{release="sick", pod="2"}', values: 1x20}
      - {series: 'natvocab_connections_unreadable{release="well", pod="1"}', values: 1x2 0x18}
      - {series: 'natvocab_connections_unreadable{release="well", pod="2"}', values: 1x2 0x18}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabConnectionsUnreadable", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{release="sick"}', value: 1}]

  - name: Many answers are unknown, of enough to judge by
    interval: 1m
    input_series:
      - {series: 'natvocab_computed_points_total{release="sick", match="unknown"}', values: 0+30x70}
      - {series: 'natvocab_computed_points_total{release="sick", match="whole"}', values: 0+70x70}
      - {series: 'natvocab_computed_points_total{release="sick", match="no_answer"}', values: 0+100x70}
      - {series: 'natvocab_computed_points_total{release="well", match="unknown"}', values: 0+15x70}
      - {series: 'natvocab_computed_points_total{release="well", match="whole"}', values: 0+85x70}
      - {series: 'natvocab_computed_points_total{release="idle", match="unknown"}', values: 0+1x70}
    promql_expr_test:
      - expr: count by (release) (ALERTS{alertname="NatvocabStringsUnrecognised", alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{release="sick"}', value: 1}]
