"""Runs a model over the rows of a large array on a Dask cluster.

usage: dask_batches.py MODEL INPUT.npy OUTPUT.npy [SCHEDULER]

Without a scheduler's address it starts a cluster on this machine. The workers need onnx-compile,
but no shared files: a pickled session holds its model.
"""

import sys
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import onnx_compile

BATCH = 64


def run_batch(batch: NDArray[Any], session: onnx_compile.InferenceSession) -> Any:
    return session.run(None, {session.get_inputs()[0].name: batch})[0]


def map_session(client: Any, session: onnx_compile.InferenceSession, rows: NDArray[Any]) -> Any:
    # Sent once to each worker, whose threads then share it.
    shared = client.scatter(session, broadcast=True, hash=False)
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    return np.concatenate(client.gather(client.map(run_batch, batches, session=shared)))


def main(model: str, source: str, target: str, scheduler: str = "") -> None:
    options = onnx_compile.SessionOptions()
    options.intra_op_num_threads = 1  # Dask already runs a task on each core.
    session = onnx_compile.InferenceSession(model, options)
    with Client(scheduler or LocalCluster(dashboard_address=None)) as client:
        np.save(target, map_session(client, session, np.load(source)))


if __name__ == "__main__":
    main(*sys.argv[1:])
