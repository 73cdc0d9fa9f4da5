"""The client's calls on whole datasets and their backups."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from natvocab.rpc.client.connection import Connection
from natvocab.v1 import backups_pb2, datasets_pb2
from natvocab.v1.common_pb2 import Ontology, Settings

_BACKUP_SECONDS = 86_400


class Administering(Connection):
    def create_dataset(
        self, *, settings: Settings | None = None, ontology: Ontology | None = None
    ) -> datasets_pb2.Dataset:
        request = datasets_pb2.CreateDatasetRequest(
            dataset=self.dataset, settings=settings, ontology=ontology
        )
        return self._call(self._datasets.CreateDataset, request).dataset

    def configure_dataset(
        self, *, settings: Settings | None = None, ontology: Ontology | None = None
    ) -> datasets_pb2.Dataset:
        """What is not given stays as it is."""
        request = datasets_pb2.ConfigureDatasetRequest(
            dataset=self.dataset, settings=settings, ontology=ontology
        )
        return self._call(self._datasets.ConfigureDataset, request).dataset

    def dataset_info(self) -> datasets_pb2.Dataset:
        return self._call(
            self._datasets.GetDataset, datasets_pb2.GetDatasetRequest(dataset=self.dataset)
        ).dataset

    def list_datasets(self) -> list[datasets_pb2.Dataset]:
        pages = self.pages(self._datasets.ListDatasets, datasets_pb2.ListDatasetsRequest())
        return [one for page in pages for one in page.datasets]

    def delete_dataset(self) -> None:
        self._call(self._datasets.DeleteDataset, datasets_pb2.DeleteDatasetRequest(dataset=self.dataset))

    def backup(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write one snapshot of all that was stored in the dataset to a file, whole or not at all."""
        from natvocab.rpc.client.backups import save

        def responses() -> Iterator[backups_pb2.BackupResponse]:
            request = backups_pb2.BackupRequest(dataset=self.dataset)
            yield from self._backups.Backup(request, timeout=_BACKUP_SECONDS)

        self._reach()
        self._retried(lambda: save(responses(), Path(path), overwrite=overwrite))

    def restore(
        self, path: str | Path, *, with_credentials: bool = False, keep_settings: bool = False
    ) -> backups_pb2.RestoreResponse:
        """Into this client's dataset, which must be new or empty. Then `wait` for the answer's position."""
        from natvocab.rpc.client.backups import header_of, restore_requests

        header_of(Path(path))  # gRPC would hide why a file cannot be read
        first = backups_pb2.RestoreRequest(
            dataset=self.dataset, with_credentials=with_credentials, keep_settings=keep_settings
        )
        self._reach()
        return self._retried(
            lambda: self._backups.Restore(restore_requests(Path(path), first), timeout=_BACKUP_SECONDS)
        )

    def purge(self) -> None:
        """Rewrite the server's database files, so that nothing that was deleted is left in them."""
        self._retried(lambda: self._backups.Purge(backups_pb2.PurgeRequest(), timeout=_BACKUP_SECONDS))

    def verify(self) -> backups_pb2.VerifyResponse:
        """Have the server compute one snapshot again, and say what differs from the rows that it serves."""
        request = backups_pb2.VerifyRequest(dataset=self.dataset)
        return self._retried(lambda: deque(self._backups.Verify(request, timeout=_BACKUP_SECONDS), 1)[0])

    def recompute(self) -> int:
        """Compute every image again, which repairs any drift. Gives the position to `wait` for."""
        request = backups_pb2.RecomputeRequest(dataset=self.dataset)
        return self._call(self._backups.Recompute, request).position
