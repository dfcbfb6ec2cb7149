from pathlib import Path

import pytest
import torch
from llama3 import load_tokenizer
from summary import Results, markdown

_RESULTS = pytest.StashKey[Results]()


def pytest_addoption(parser):
    add = parser.getgroup("tokensieve benchmarks").addoption
    add("--rounds", type=int, default=3, help="cold runs of tokensieve on each workload")
    add("--seconds", type=float, default=8, help="for one run of one engine on one workload")
    add("--maskbench", type=Path, help="a folder of MaskBench files")
    add("--maskbench-seconds", type=float, default=45, help="for each engine on MaskBench")
    add("--summary", type=Path, help="write the Markdown summary to this file too")
    add("--chart", type=Path, help="draw the chart in this PNG file")


def pytest_configure(config):
    option = config.option
    if min(option.rounds, option.seconds, option.maskbench_seconds) <= 0:
        raise pytest.UsageError("--rounds, --seconds and --maskbench-seconds must be above 0")
    for folder in option.maskbench, *(f.parent for f in (option.summary, option.chart) if f):
        if folder and not folder.is_dir():
            raise pytest.UsageError(f"{folder} is not a folder")
    torch.set_num_threads(1)
    config.stash[_RESULTS] = Results()


@pytest.fixture(scope="session")
def tokenizer():
    return load_tokenizer()


@pytest.fixture(scope="session")
def results(pytestconfig):
    return pytestconfig.stash[_RESULTS]


@pytest.fixture(autouse=True)
def _keep_median(request, benchmark, results):
    yield
    if benchmark.stats and benchmark.stats.stats.data:
        parameters = tuple(sorted((benchmark.params or {}).items()))
        results.medians[request.node.originalname, parameters] = benchmark.stats.stats.median


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    results = config.stash[_RESULTS]
    if not results.medians and not results.combined:
        return
    summary = markdown(results)
    terminalreporter.section("summary")
    terminalreporter.write_line(summary)
    if config.option.summary:
        config.option.summary.write_text(summary + "\n", "utf-8")
    if config.option.chart and (results.timings or results.combined):
        from chart import draw

        draw(results, config.option.chart)
