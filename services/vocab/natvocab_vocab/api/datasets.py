"""DatasetsService."""

import grpc

from natvocab.errors import InputError
from natvocab.rpc.messages.recipes import decode_settings
from natvocab.rpc.security.policy import caller
from natvocab.v1 import datasets_pb2 as pb
from natvocab.v1.datasets_pb2_grpc import DatasetsServiceServicer
from natvocab_vocab.api.paging import Page
from natvocab_vocab.state import State, recipe_of
from natvocab_vocab.store import datasets


class Datasets(DatasetsServiceServicer):
    def __init__(self, state: State) -> None:
        self._state = state

    def CreateDataset(
        self, request: pb.CreateDatasetRequest, context: grpc.ServicerContext
    ) -> pb.CreateDatasetResponse:
        configuration = self._state.configuration(decode_settings(request.settings), request.ontology)
        with self._state.database.writing() as connection:
            datasets.create(connection, request.dataset, configuration)
        return pb.CreateDatasetResponse(dataset=self._described(request.dataset))

    def ConfigureDataset(
        self, request: pb.ConfigureDatasetRequest, context: grpc.ServicerContext
    ) -> pb.ConfigureDatasetResponse:
        ontology = request.ontology if request.HasField("ontology") else None
        self._state.configure(request.dataset, request.settings, ontology)
        return pb.ConfigureDatasetResponse(dataset=self._described(request.dataset))

    def GetDataset(
        self, request: pb.GetDatasetRequest, context: grpc.ServicerContext
    ) -> pb.GetDatasetResponse:
        return pb.GetDatasetResponse(dataset=self._described(request.dataset))

    def ListDatasets(
        self, request: pb.ListDatasetsRequest, context: grpc.ServicerContext
    ) -> pb.ListDatasetsResponse:
        page = Page(request, ("",))
        with self._state.database.reading() as connection:
            listed, token = page.take(
                (
                    (one.name,),
                    pb.Dataset(name=one.name, recipe=recipe_of(connection, one.epoch, with_ontology=False)),
                )
                for one in datasets.every(connection)
                if (one.name,) > page.after and caller.get().covers(one.name)
            )
        return pb.ListDatasetsResponse(datasets=listed, next_page_token=token)

    def DeleteDataset(
        self, request: pb.DeleteDatasetRequest, context: grpc.ServicerContext
    ) -> pb.DeleteDatasetResponse:
        if not request.dataset:
            raise InputError("No dataset is named. Name the one to delete, even if it is the default.")
        with self._state.writing(request.dataset, alone=True) as (connection, dataset):
            datasets.delete(connection, dataset)
        self._state.announce(dataset)
        self._state.purge_after(f"The dataset {dataset.name} is deleted")
        return pb.DeleteDatasetResponse()

    def _described(self, name: str) -> pb.Dataset:
        with self._state.reading(name) as (connection, dataset):
            return pb.Dataset(
                name=dataset.name, recipe=recipe_of(connection, dataset.epoch, with_ontology=True)
            )
