"""The scope that each RPC needs. One that is not listed is refused."""

from dataclasses import dataclass
from typing import Literal

from natvocab.rpc.errors import Forbidden
from natvocab.rpc.security.grants import Grant, Scope


@dataclass(frozen=True)
class Need:
    """A scope on the dataset that the request names, on any dataset at all, or on all of them."""

    scope: Scope
    on: Literal["named", "any", "all"] = "named"

    def check(self, grant: Grant, request: object) -> None:
        """A request that cannot name a dataset is taken to be about all of them."""
        match self.on:
            case "any":
                dataset = grant.dataset
            case "named" if not getattr(request, "all_datasets", False):
                dataset = getattr(request, "dataset", None)
            case _:
                dataset = None
        grant.require(self.scope, dataset)


READ, WRITE, ADMIN = Need(Scope.READ), Need(Scope.WRITE), Need(Scope.ADMIN)
ANY_TOKEN = Need(Scope.READ, on="any")
READ_ALL, ADMIN_OF_ALL = Need(Scope.READ, on="all"), Need(Scope.ADMIN, on="all")
SERVICE = Need(Scope.SERVICE, on="all")

NEEDS: dict[str, Need] = {
    "AnnotationsService/Submit": WRITE,
    "AnnotationsService/SubmitStream": WRITE,
    "AnnotationsService/SubmitTable": WRITE,
    "AnnotationsService/Delete": WRITE,
    "AnnotationsService/ListSubmissions": READ,
    "AnnotationsService/GetStatus": READ,
    "AnnotationsService/Wait": READ,
    "AnnotatorsService/Identify": WRITE,
    "AnnotatorsService/Erase": ADMIN,
    "BackupsService/Backup": ADMIN,
    # Rows are taken on trust, and a made-up file could exhaust or stall what all datasets share.
    "BackupsService/Restore": ADMIN_OF_ALL,
    "BackupsService/Purge": ADMIN_OF_ALL,  # it stops the writes of every dataset
    "BackupsService/Verify": ADMIN,
    "BackupsService/Recompute": ADMIN,
    "BrowseService/GetRevision": READ,
    "BrowseService/GetEntity": READ,
    "BrowseService/GetString": READ,
    "BrowseService/FindSenses": READ,
    "BrowseService/ListImages": READ,
    "BrowseService/GetFrontier": READ,
    "ClustererService/Cluster": ANY_TOKEN,
    "ClustererService/ClusterBatch": SERVICE,
    "ConnectionsService/SaveConnection": SERVICE,
    "ConnectionsService/GetConnection": SERVICE,
    "ConnectionsService/ListConnections": SERVICE,
    "ConnectionsService/DeleteConnection": SERVICE,
    "ConnectionsService/HintConnection": SERVICE,
    "ConnectionsService/TakeLease": SERVICE,
    "ConnectionsService/RenewLease": SERVICE,
    "ConnectionsService/EndLease": SERVICE,
    "DatasetsService/CreateDataset": ADMIN,
    "DatasetsService/ConfigureDataset": ADMIN,
    "DatasetsService/GetDataset": READ,
    "DatasetsService/ListDatasets": ANY_TOKEN,  # it lists those that the token covers
    "DatasetsService/DeleteDataset": ADMIN,
    "DisambiguatorService/Disambiguate": ANY_TOKEN,
    "DisambiguatorService/WeighBatch": SERVICE,
    "DisambiguatorService/ResolveBatch": SERVICE,
    # A patch can name any image that the embedder may read, whichever dataset has it.
    "EmbedderService/Embed": READ_ALL,
    "EmbedderService/Refine": READ_ALL,
    "EmbedderService/Classify": READ_ALL,
    "EmbedderService/Similar": READ_ALL,
    "NormalizerService/Normalize": ANY_TOKEN,
    "NormalizerService/NormalizeBatch": SERVICE,
    "PipelineService/ReadBatch": SERVICE,
    "PipelineService/ApplyBatch": SERVICE,
    "PipelineService/PublishBatch": SERVICE,
    "PipelineService/FailBatch": SERVICE,
    "ReleasesService/CreateRelease": WRITE,
    "ReleasesService/GetRelease": READ,
    "ReleasesService/ListReleases": READ,
    "ReleasesService/DiffReleases": READ,
    "ReviewService/ListDoubts": READ,
    "ReviewService/ListRefinements": READ,
    "ReviewService/Decide": WRITE,
    "ReviewService/Undo": WRITE,
    "ReviewService/ListDecisions": READ,
    "ReviewService/ExportDecisions": READ,
    "ServerReflection/ServerReflectionInfo": ANY_TOKEN,
    "SuggestionsService/GetRound": READ,
    "SuggestionsService/ListSuggestions": READ,
    "SuggestionsService/StoreRound": SERVICE,
    "TasksService/AddImages": ADMIN_OF_ALL,  # it names a folder on the server, which may be another dataset's
    "TasksService/LocateImage": READ,
    "TasksService/TakeTask": WRITE,
    "TasksService/FinishTask": WRITE,
    "TasksService/GetProgress": READ,
    "TasksService/CreateLink": ADMIN,
    "TasksService/FindLink": SERVICE,
    "TasksService/ListLinks": ADMIN,
    "TasksService/RevokeLink": ADMIN,
    "TokensService/CreateToken": ADMIN,
    "TokensService/ListTokens": Need(Scope.ADMIN, on="any"),  # it lists those that the token covers
    "TokensService/RevokeToken": ADMIN,
    "TokensService/FindToken": SERVICE,
    "VocabularyService/GetVocabulary": READ,
    "VocabularyService/Reduce": READ,
    "VocabularyService/GetImage": READ,
    "VocabularyService/Watch": READ,
    "VocabularyService/Export": READ,
    "VocabularyService/ListAnalyses": ANY_TOKEN,
    "VocabularyService/Analyze": READ,
}


def need_of(method: str) -> Need:
    if method not in NEEDS:
        raise Forbidden(f"{method} has no line in natvocab.rpc.security.policy, so nobody may call it.")
    return NEEDS[method]
