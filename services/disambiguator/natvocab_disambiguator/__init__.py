"""The disambiguator service."""
