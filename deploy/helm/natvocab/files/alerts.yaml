# docs/reference/servers.md says what to do about each alert.
# `namespace` and `release` keep installations apart. Every replica reports the database's gauges, hence `max`.
groups:
  - name: natvocab
    rules:
      - alert: NatvocabUnwatched
        expr: absent(natvocab_database_up)
        for: 10m
        labels: {severity: critical}
        annotations: {summary: No vocab service is being scraped.}

      # Looking back finds a part whose pods are gone. The last line leaves out other applications' `up`.
      - alert: NatvocabPartDown
        expr: |
          (
            group by (namespace, release, component) (max_over_time(up{component!=""}[1h]))
            unless group by (namespace, release, component) (up == 1)
          )
          and on (namespace, release) max_over_time(natvocab_database_up[1h])
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No replica of {{ $labels.component }} answers."}

      - alert: NatvocabRestarting
        expr: |
          max by (namespace, release, component) (changes(process_start_time_seconds{component!=""}[30m])) >= 3
          and on (namespace, release) max_over_time(natvocab_database_up[1h])
        labels: {severity: warning}
        annotations: {summary: "A replica of {{ $labels.component }} keeps restarting."}

      - alert: NatvocabDatabaseDown
        expr: min by (namespace, release) (natvocab_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A vocab service cannot reach the database.}

      - alert: NatvocabDatabaseFull
        expr: sum by (namespace, release) (increase(natvocab_database_errors_total{kind="full"}[10m])) > 0
        labels: {severity: critical}
        annotations: {summary: The database's disk is full.}

      - alert: NatvocabPipelineStuck
        expr: |
          max by (namespace, release) (natvocab_oldest_stale_seconds > 0 or natvocab_recomputing_datasets > 0)
          unless sum by (namespace, release) (rate(natvocab_rpc_calls_total{method="PipelineService/PublishBatch", code="OK"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Images wait and no batch is published.}

      - alert: NatvocabLagging
        expr: max by (namespace, release) (natvocab_oldest_stale_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations: {summary: An image has waited for over five minutes.}

      - alert: NatvocabWritesHeldBack
        expr: max by (namespace, release) (natvocab_full_datasets) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A dataset's backlog is over the limit.}

      - alert: NatvocabImagesParked
        expr: max by (namespace, release) (natvocab_parked_images) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Parked images are missing from the result: {{ $value }}."}

      - alert: NatvocabCallsFailing
        expr: |
          sum by (namespace, release, component, method) (rate(natvocab_rpc_calls_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum by (namespace, release, component, method) (rate(natvocab_rpc_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Over 5% of {{ $labels.method }} calls fail."}

      - alert: NatvocabRequestsFailing
        expr: |
          sum by (namespace, release) (rate(natvocab_http_requests_total{status=~"5.."}[5m]))
          / sum by (namespace, release) (rate(natvocab_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 5% of the gateway's requests fail.}

      - alert: NatvocabSlowWrites
        expr: |
          histogram_quantile(0.95, sum by (namespace, release, le) (rate(natvocab_rpc_seconds_bucket{method=~"AnnotationsService/(Submit|Delete)"}[5m]))) > 2.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: One write in twenty takes over 2.5 seconds.}

      - alert: NatvocabConnectorLagging
        expr: max by (namespace, release, platform) (natvocab_connector_lag_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "A connection to {{ $labels.platform }} is over half an hour behind."}

      - alert: NatvocabConnectionsUnreadable
        expr: max by (namespace, release) (natvocab_connections_unreadable) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A gateway cannot unseal stored connections.}

      - alert: NatvocabStringsUnrecognised
        expr: |
          sum by (namespace, release) (increase(natvocab_computed_points_total{match="unknown"}[1h]))
          / (sum by (namespace, release) (increase(natvocab_computed_points_total{match!="no_answer"}[1h])) > 1000) > 0.2
        for: 30m
        labels: {severity: info}
        annotations: {summary: Over a fifth of the last hour's answers are not in the ontology.}
