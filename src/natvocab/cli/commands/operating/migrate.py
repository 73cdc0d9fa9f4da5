"""The vocab service has this command, since nothing else opens the database."""

from importlib.metadata import entry_points

migrate = entry_points(group="natvocab.commands")["migrate"].load()
