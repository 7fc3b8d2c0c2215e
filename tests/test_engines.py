"""The checks of engine_checks.py on the engines that need no cluster."""

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engine_checks import EngineChecks


def ordered_levels(table):
    ordered = [field.name for field in table.schema if pa.types.is_dictionary(field.type) and field.type.ordered]
    return {name: table[name].chunk(0).dictionary.to_pylist() for name in ordered}


def to_polars(table):
    enums = {name: pl.Enum(levels) for name, levels in ordered_levels(table).items()}
    return pl.DataFrame(
        [
            pl.Series(name, table[name]).cast(enums[name]) if name in enums else pl.Series(name, table[name])
            for name in table.column_names
        ]
    )


def to_duckdb(table):
    if pa.float16() in table.schema.types:
        pytest.skip("DuckDB has no float16")
    relation = duckdb.connect().from_arrow(table)
    for name, levels in ordered_levels(table).items():
        relation = relation.project(f"* REPLACE ({name}::ENUM{tuple(levels)} AS {name})")
    return relation


ENGINES = {
    "pandas": lambda table: table.to_pandas().set_axis([7] * len(table)),  # An index may repeat.
    "pandas on Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": to_polars,
    "lazy Polars": lambda table: to_polars(table).lazy(),
    "PyArrow": lambda table: pa.concat_tables([table[:3], table[3:]]),
    "DuckDB": to_duckdb,
}


class TestEngine(EngineChecks):
    @pytest.fixture(params=ENGINES)
    def make(self, request):
        return ENGINES[request.param]
