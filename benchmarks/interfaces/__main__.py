"""Time every feature through the library, the command, gRPC and HTTP, each beside a baseline.

python -m benchmarks.interfaces DATA_FOLDER
"""

from pathlib import Path

import click
import polars as pl

import natvocab
from benchmarks.inputs import corpora
from benchmarks.interfaces.bench import Bench, Row
from benchmarks.interfaces.features import FEATURES, many_datasets
from benchmarks.interfaces.transport import bare_transport
from benchmarks.rigs.servers import Suite, scratch_folder

_MOST_OVERHEAD = 3
_MOST_GROWTH = 12


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--input", "names", type=click.Choice(corpora.NAMES), multiple=True, default=corpora.NAMES)
@click.option("--only", type=click.Choice([*FEATURES, "datasets"]), multiple=True, help="Some features.")
@click.option("--seed", default=corpora.SEED, show_default=True)
@click.option("--work", type=click.Path(path_type=Path), help="Keep the corpora here, and use them again.")
@click.option("--csv", type=click.Path(path_type=Path), help="Also write every figure to this file.")
def main(
    data: Path, names: list[str], only: list[str], seed: int, work: Path | None, csv: Path | None
) -> None:
    rows: list[Row] = []

    def report(row: Row) -> None:
        rows.append(row)
        figures = f"{row.seconds:9.4f} s {row.baseline:9.4f} s {row.seconds / row.baseline:6.1f}"
        click.echo(f"{row.input:14}{row.feature:24}{row.interface:8}{figures}")

    click.echo(f"{'input':14}{'feature':24}{'through':8}{'time':>11}{'baseline':>12}{'ratio':>7}")
    with scratch_folder() as kept:
        natvocab.build("examples/clicks.csv").write(kept / "warm", sizes=[5])
        for name in names:
            features = [feature for key, feature in FEATURES.items() if key in (only or FEATURES)]
            features += [many_datasets] * (name == "paper" and (not only or "datasets" in only))
            with (
                scratch_folder() as scratch,
                Suite(scratch / "data") as suite,
                bare_transport(scratch) as bare,
            ):
                bench = Bench(corpora.make(name, data, work or kept, seed), suite, bare, scratch, report)
                for feature in features:
                    feature(bench)
    table = pl.DataFrame(rows).with_columns(ratio=pl.col("seconds") / pl.col("baseline"))
    if csv:
        table.write_csv(csv)
    _summarize(table)


def _summarize(table: pl.DataFrame) -> None:
    others = table.filter(pl.col("interface") != "library")
    paper, tenfold = (
        table.filter(input=name).select("feature", "interface", "seconds") for name in ("paper", "tenfold")
    )
    growth = paper.join(tenfold, on=["feature", "interface"], suffix="_tenfold")
    growth = growth.with_columns(ratio=pl.col("seconds_tenfold") / pl.col("seconds"))
    for title, rows, most in (
        ("cost more than {} times the library call and its transport", others, _MOST_OVERHEAD),
        ("take more than {} times as long on ten times the images", growth, _MOST_GROWTH),
    ):
        over = rows.filter(pl.col("ratio") > most).sort("ratio", descending=True)
        click.echo(f"\n{len(over)} of {len(rows)} {title.format(most)}")
        if len(over):
            with pl.Config(tbl_rows=-1, float_precision=3, tbl_hide_dataframe_shape=True):
                click.echo(over)


if __name__ == "__main__":
    main()
