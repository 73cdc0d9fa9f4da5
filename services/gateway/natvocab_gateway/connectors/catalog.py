"""The platforms that can be pulled from."""

from natvocab_gateway.connectors.cvat import Cvat
from natvocab_gateway.connectors.label_studio import LabelStudio

CONNECTORS: dict[str, type[LabelStudio | Cvat]] = {"label-studio": LabelStudio, "cvat": Cvat}
