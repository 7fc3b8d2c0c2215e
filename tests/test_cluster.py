"""The checks of test_routes.py on a real Dask cluster and a real Spark session, both on this machine's loopback."""

import os
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_routes import EngineChecks, P, Y, assert_bins, assert_same, sample

import rocshape as rs

pytestmark = pytest.mark.cluster
LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="class")  # An idle cluster would take processor time from Spark's tests.
def dask_client(tmp_path_factory):
    import dask
    from distributed import Client, LocalCluster

    any_port = f"{LOOPBACK}:0"
    options = {"host": LOOPBACK, "dashboard_address": any_port, "worker_dashboard_address": any_port}
    folder = tmp_path_factory.mktemp("dask")
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, local_directory=folder, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # Many tiny queries never repay more compiling.
        "spark.python.sql.dataFrameDebugging.enabled": "false",  # It records a call stack for every expression.
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", LOOPBACK)
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


class ClusterChecks(EngineChecks):
    def test_parquet_files(self, read_parquet, tmp_path, fetched):
        y, z, _ = sample(400_000, prevalence=0.02)
        table = pa.table({"y": y, "p": z, "rounded": z.round(3)})
        for part in range(4):
            pq.write_table(table.slice(part * 100_000, 100_000), tmp_path / f"{part}.parquet")
        frame = read_parquet(str(tmp_path))

        curve, expected = rs.roc_from_frame(frame, "y", "rounded"), rs.roc(y, z.round(3))
        assert_same(curve, expected)
        assert rs.diagnose(curve).verdict == rs.diagnose(expected).verdict
        assert curve.best_threshold().threshold == expected.best_threshold().threshold

        binned = rs.roc_from_frame(frame, "y", "p", bins=1000)
        assert_bins(binned, rs.roc(y, z), 1000)
        assert "coarse" not in [finding.code for finding in rs.diagnose(binned).findings]
        assert max(fetched) <= 16 * 1000


class TestDask(ClusterChecks):
    @pytest.fixture
    def make(self, dask_client):
        import dask.dataframe as dd

        def make(table):
            # Dask would turn a column of Python objects into text, so those stay Arrow columns.
            plain = table.to_pandas()
            objects = {
                name: pd.arrays.ArrowExtensionArray(table[name]) for name in plain if plain[name].dtype == object
            }
            return dd.from_pandas(plain.assign(**objects), npartitions=3)

        return make

    @pytest.fixture
    def read_parquet(self, dask_client):
        import dask.dataframe as dd

        return dd.read_parquet

    def test_two_other_processes_do_the_work(self, make, dask_client):
        assert len(set(dask_client.run(os.getpid).values()) - {os.getpid()}) == 2
        before = dask_client.run(lambda dask_worker: dask_worker.state.executed_count)
        y, z, _ = sample(3000)
        rs.roc_from_frame(make(pa.table({"y": y, "p": z})), "y", "p")
        after = dask_client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert all(after[worker] > before[worker] for worker in before)


class TestSpark(ClusterChecks):
    @pytest.fixture
    def make(self, spark):
        def make(table):
            for kind in table.schema.types:
                if kind == pa.float16() or pa.types.is_unsigned_integer(kind) or getattr(kind, "ordered", False):
                    pytest.skip(f"Spark has no {kind}")
            plain = [
                getattr(kind, "value_type", kind) if pa.types.is_dictionary(kind) else kind
                for kind in table.schema.types
            ]
            return spark.createDataFrame(table.cast(pa.schema(zip(table.column_names, plain, strict=True))))

        return make

    @pytest.fixture
    def read_parquet(self, spark):
        return spark.read.parquet

    def test_a_models_vector_of_probabilities(self, spark):
        from pyspark.ml.functions import array_to_vector, vector_to_array

        pairs = spark.createDataFrame(pa.table({"y": Y, "pair": [[1 - p, p] for p in P]}))
        frame = pairs.withColumn("probability", array_to_vector("pair"))
        with pytest.raises(rs.InputError, match="several values in each row"):
            rs.roc_from_frame(frame, "y", "probability")
        assert rs.roc_from_frame(frame.withColumn("p", vector_to_array("probability")[1]), "y", "p").auc == 0.75
