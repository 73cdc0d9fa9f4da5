"""What a token allows, and the scope that each RPC needs. An RPC that is not listed is refused."""

import hashlib
from contextvars import ContextVar
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from natvocab.rpc.defaults import DEFAULT_DATASET
from natvocab.rpc.errors import Forbidden


class Scope(IntEnum):
    """Each includes those before it. The first three have the numbers of the API's `Scope`."""

    READ = 1
    WRITE = 2
    ADMIN = 3
    SERVICE = 4


@dataclass(frozen=True)
class Grant:
    """No `dataset` means all of them. `expires` is in seconds since 1970."""

    name: str
    scope: Scope
    dataset: str | None = None
    expires: int | None = None

    def covers(self, dataset: str | None) -> bool:
        """None asks for all datasets, and an empty name for the default one."""
        return self.dataset is None or (dataset is not None and self.dataset == (dataset or DEFAULT_DATASET))

    def require(self, scope: Scope, dataset: str | None) -> None:
        """The refusal is the same whether or not that dataset exists."""
        if self.scope < scope:
            if scope is Scope.SERVICE:
                raise Forbidden("This call is for natvocab's own processes, and takes the service token.")
            raise Forbidden(
                f"This needs the {scope.name.lower()} scope, and the token has {self.scope.name.lower()}.\n"
                f"Ask an admin for one made with `natvocab token create NAME --scope {scope.name.lower()}`."
            )
        if not self.covers(dataset):
            fix = (
                "Use one made with --all-datasets." if dataset is None else f"Pass --dataset {self.dataset}."
            )
            raise Forbidden(f"The token is for the dataset {self.dataset!r} only.\n{fix}")


# The suite's own processes, and everybody while authentication is off.
SERVICE = Grant("service", Scope.SERVICE)

# Who made the call that this thread is answering.
caller: ContextVar[Grant] = ContextVar("caller")


def digest_of(token: str) -> str:
    """A token is random and long, so a plain hash keeps it safe."""
    return hashlib.sha256(token.encode()).hexdigest()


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
INTERNAL = Need(Scope.SERVICE, on="all")

NEEDS: dict[str, Need] = {
    "AnnotationsService/Submit": WRITE,
    "AnnotationsService/SubmitStream": WRITE,
    "AnnotationsService/SubmitTable": WRITE,
    "AnnotationsService/StartSend": WRITE,
    "AnnotationsService/FinishSend": WRITE,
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
    "BrowseService/SearchVocabulary": READ,
    "BrowseService/ListImages": READ,
    "BrowseService/GetFrontier": READ,
    "ClassesService/SetClasses": ADMIN,
    "ClassesService/GetClasses": READ,
    "ClassesService/CountClasses": READ,
    "ClassesService/DescribeClasses": READ,
    "ClassesService/EditClasses": ADMIN,
    "ClassesService/GetCasts": READ,
    "ClassesService/DraftClasses": READ,
    "ClassesService/ConvertObjects": READ,
    "ClustererService/Cluster": ANY_TOKEN,
    "ClustererService/ClusterBatch": INTERNAL,
    "ConnectionsService/SaveConnection": INTERNAL,
    "ConnectionsService/GetConnection": INTERNAL,
    "ConnectionsService/ListConnections": INTERNAL,
    "ConnectionsService/DeleteConnection": INTERNAL,
    "ConnectionsService/HintConnection": INTERNAL,
    "ConnectionsService/TakeLease": INTERNAL,
    "ConnectionsService/RenewLease": INTERNAL,
    "ConnectionsService/EndLease": INTERNAL,
    "DatasetsService/CreateDataset": ADMIN,
    "DatasetsService/ConfigureDataset": ADMIN,
    "DatasetsService/GetDataset": READ,
    "DatasetsService/ListDatasets": ANY_TOKEN,  # it lists those that the token covers
    "DatasetsService/DeleteDataset": ADMIN,
    "DisambiguatorService/Disambiguate": ANY_TOKEN,
    "DisambiguatorService/WeighBatch": INTERNAL,
    "DisambiguatorService/ResolveBatch": INTERNAL,
    # A patch can name any image that the embedder may read, whichever dataset has it.
    "EmbedderService/Embed": READ_ALL,
    "EmbedderService/Refine": READ_ALL,
    "EmbedderService/Classify": READ_ALL,
    "EmbedderService/Similar": READ_ALL,
    "NormalizerService/Normalize": ANY_TOKEN,
    "NormalizerService/NormalizeBatch": INTERNAL,
    "PipelineService/ReadBatch": INTERNAL,
    "PipelineService/ApplyBatch": INTERNAL,
    "PipelineService/PublishBatch": INTERNAL,
    "PipelineService/FailBatch": INTERNAL,
    "ReleasesService/CreateRelease": WRITE,
    "ReleasesService/GetRelease": READ,
    "ReleasesService/ListReleases": READ,
    "ReleasesService/DiffReleases": READ,
    "ReviewService/ListDoubts": READ,
    "ReviewService/ListRefinements": READ,
    "ReviewService/ListFindings": READ,
    "ReviewService/Decide": WRITE,
    "ReviewService/Undo": WRITE,
    "ReviewService/ListDecisions": READ,
    "ReviewService/ExportDecisions": READ,
    "ServerReflection/ServerReflectionInfo": ANY_TOKEN,
    "SuggestionsService/GetRound": READ,
    "SuggestionsService/ListSuggestions": READ,
    "SuggestionsService/StoreRound": INTERNAL,
    "TasksService/AddImages": ADMIN_OF_ALL,  # it names a folder on the server, which may be another dataset's
    "TasksService/LocateImage": READ,
    "TasksService/TakeTask": WRITE,
    "TasksService/SaveTask": WRITE,
    "TasksService/FinishTask": WRITE,
    "TasksService/SkipTask": WRITE,
    "TasksService/ListStranded": READ,
    "TasksService/GetProgress": READ,
    "TasksService/CreateLink": ADMIN,
    "TasksService/FindLink": INTERNAL,
    "TasksService/ListLinks": ADMIN,
    "TasksService/RevokeLink": ADMIN,
    "TokensService/CreateToken": ADMIN,
    "TokensService/ListTokens": Need(Scope.ADMIN, on="any"),  # it lists those that the token covers
    "TokensService/RevokeToken": ADMIN,
    "TokensService/FindToken": INTERNAL,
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
