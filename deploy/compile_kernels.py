"""Fill Numba's cache while an image is built, with what each service runs before it is ready."""

from natvocab_clusterer.service import Clusterer
from natvocab_disambiguator.service import Disambiguator
from natvocab_normalizer.service import Normalizer
from natvocab_vocab.server import warm

for service in (Normalizer, Clusterer, Disambiguator):
    service().warm()
warm()
