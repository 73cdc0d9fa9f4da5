import re
from collections import defaultdict

import click
import pytest
from click.testing import CliRunner

from natvocab.cli import main
from tests.command_lines import invocations, parse, walk

TREE = dict(walk())


def help_of(path):
    return CliRunner().invoke(main, [*path.split()[1:], "--help"], terminal_width=78).stdout


def options():
    return [
        (path, one)
        for path, command in TREE.items()
        for one in command.params
        if isinstance(one, click.Option)
    ]


@pytest.mark.parametrize("path", TREE)
def test_help_shows_an_example_that_the_command_accepts(path):
    (examples,) = re.findall(r"^  Examples?:\n((?:    .*\n)+)", help_of(path), re.M)

    commands = [parse(arguments) for arguments in invocations(examples)]

    assert len(commands) == len(examples.splitlines())
    assert all(command.startswith(path.replace("serve worker", "worker")) for command in commands)


@pytest.mark.parametrize("path", [path for path, command in TREE.items() if isinstance(command, click.Group)])
def test_a_list_of_commands_gives_each_a_whole_sentence_on_one_line(path):
    text = help_of(path)

    for name in TREE[path].list_commands(click.Context(TREE[path])):
        assert re.search(rf"^  {name}  +[A-Z].*[^.]\.$", text, re.M), name


def test_every_option_is_explained_and_names_its_value():
    for path, option in options():
        assert option.help, (path, option.name)
        is_secret = option.get_help_record(click.Context(TREE[path]))[0] == option.envvar
        assert option.is_flag or option.metavar or is_secret or isinstance(option.type, click.Choice), (
            path, option.name,
        )  # fmt: skip


def test_a_flag_takes_the_same_value_and_variable_in_every_command():
    meanings = defaultdict(set)
    for _, option in options():
        kind = option.type.name.removesuffix(" range")
        # The place to write is a folder, or a file where a command writes only one.
        value = "PATH" if option.opts == ["--out"] else option.metavar
        meanings[option.opts[0]].add((kind, value, option.envvar, tuple(option.secondary_opts)))

    assert {flag: found for flag, found in meanings.items() if len(found) > 1} == {}


def test_no_flag_is_another_one_negated():
    flags = {option.opts[0] for _, option in options()}

    assert {flag.replace("--no-", "--") for flag in flags if flag.startswith("--no-")}.isdisjoint(flags)


@pytest.mark.parametrize(
    ("flag", "companion"), [("--dataset", "--server"), ("--wait", "--timeout"), ("--size", "--alpha")]
)
def test_some_flags_come_together(flag, companion):
    having = {name: {path for path, option in options() if name in option.opts} for name in (flag, companion)}

    assert having[flag] and having[flag] <= having[companion]


def test_every_list_can_be_had_as_csv():
    lists = {path for path in TREE if path.endswith(" list")}

    assert lists and lists <= {path for path, option in options() if "--csv" in option.opts}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("build missing.csv --out out", 1, "missing.csv"),
        ("release list missing", 1, "missing is no folder"),
        ("build missing.csv --out out --size 0", 2, "--size"),
        ("reduce missing --size 0", 2, "--size"),
        ("build missing.csv", 2, "Missing option '--out'"),
        ("biuld", 2, "Did you mean 'build'"),
        ("release list out --server 127.0.0.1:1", 2, "--server is for a server"),
        ("backup --all-datasets --dataset shops --out backups", 2, "not both"),
        ("token revoke old --dataset shops --all-datasets", 2, "not both"),
    ],
)
def test_bad_input_exits_with_1_and_a_wrong_command_line_with_2(arguments, code, message):
    result = CliRunner().invoke(main, arguments)

    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr
