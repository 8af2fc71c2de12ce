"""zarrjet.torch.ViewDataset."""

import collections
import functools
import itertools
import json
import random

import numpy as np
import pytest

import zarrjet as zj
from backends import counting
from stores import write_v2

torch = pytest.importorskip("torch")
data = torch.utils.data
ViewDataset = pytest.importorskip("zarrjet.torch").ViewDataset

COUNT = 23
Pair = collections.namedtuple("Pair", "view label")

pytestmark = pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_v2(tmp_path_factory.mktemp("numbers"), np.arange(COUNT), (4,))


@pytest.fixture
def array(path):
    return zj.open(path, device="cpu")


def listed(batches):
    return [batch.tolist() for batch in batches]


def on_each_rank(array, sampler, world_size, *arguments, **options):
    make = functools.partial(ViewDataset, array.lazy.__getitem__, sampler, *arguments, **options)
    return [make(rank=rank, world_size=world_size) for rank in range(world_size)]


def test_batches_are_collated_tensors(path, device):
    array = zj.open(path, device=device)

    def sample(i):
        return {"pair": Pair(array.lazy[i : i + 2], i / 2), "list": [array.lazy[i], f"#{i}"]}

    first, last = ViewDataset(sample, [5, 1, 9], batch_size=2)
    assert first["pair"].view.device.type == device
    assert first["pair"].view.tolist() == [[5, 6], [1, 2]]
    assert first["pair"].label.tolist() == [2.5, 0.5]
    assert (last["list"][0].tolist(), last["list"][1]) == ([9], ["#9"])


def test_a_batch_sampler_and_another_context(array):
    context, sampler = zj.Context("cpu"), data.BatchSampler(range(5), 3, drop_last=False)
    with counting(context) as growth:
        batches = listed(ViewDataset(array.lazy.__getitem__, sampler, context=context))
    assert batches == [[0, 1, 2], [3, 4]]
    assert growth["bytes_read"] > 0


@pytest.mark.parametrize("drop_last", [False, True])
def test_every_rank_gets_equal_batches(array, drop_last):
    for count, world_size, batch_size in itertools.product([0, 1, 12, COUNT], [1, 2, 5], [None, 3]):
        datasets = on_each_rank(array, range(count), world_size, batch_size, drop_last=drop_last)
        shares = [listed(dataset) for dataset in datasets]
        assert {len(share) for share in shares} == {len(dataset) for dataset in datasets}
        assert len({tuple(map(np.size, share)) for share in shares}) == 1
        seen = [int(i) for share in shares for batch in share for i in np.ravel(batch)]
        if drop_last:
            assert sorted(seen) == list(range(count - count % (world_size * (batch_size or 1))))
        else:
            assert set(seen) == set(range(count))
            assert len(seen) - count < world_size


def test_ranks_agree_on_a_random_order(array):
    datasets = on_each_rank(array, data.RandomSampler(range(20)), 2, 5)
    orders = []
    for epoch in (0, 1, 0):
        for dataset in datasets:
            dataset.set_epoch(epoch)
        order = []
        for rank, dataset in enumerate(datasets):
            state = torch.manual_seed(rank).get_state()
            order += itertools.chain(*listed(dataset))
            assert torch.equal(torch.get_rng_state(), state)
        assert sorted(order) == list(range(20))
        orders.append(order)
    assert orders[0] == orders[2] != orders[1]
    reseeded = on_each_rank(array, data.RandomSampler(range(20)), 2, 5, seed=1)[0]
    assert listed(reseeded) != listed(datasets[0])


class Shuffled:
    def __init__(self, module):
        self.module = module

    def __iter__(self):
        items = list(range(20))
        self.module.shuffle(items)
        return iter(items)


@pytest.mark.parametrize("module", [random, np.random])
def test_ranks_agree_on_the_order_of_other_generators(array, module):
    datasets = on_each_rank(array, Shuffled(module), 2, 5)
    orders = []
    for _ in range(2):
        order = []
        for rank, dataset in enumerate(datasets):
            module.seed(rank)
            expected = module.random()
            module.seed(rank)
            order += itertools.chain(*listed(dataset))
            assert module.random() == expected
        assert sorted(order) == list(range(20))
        orders.append(order)
    assert orders[0] != orders[1]


def test_a_distributed_sampler_is_not_split_again(array, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert listed(ViewDataset(array.lazy.__getitem__, range(4))) == [1, 3]
    inner = data.DistributedSampler(range(COUNT), num_replicas=2, rank=1)
    sampler = data.BatchSampler(inner, 4, drop_last=False)
    dataset = ViewDataset(array.lazy.__getitem__, sampler)
    dataset.set_epoch(3)
    assert inner.epoch == 3
    assert listed(dataset) == list(sampler)


def test_an_endless_sampler(array):
    dataset = on_each_rank(array, itertools.cycle(range(5)), 2, 2)[1]
    assert listed(itertools.islice(dataset, 3)) == [[1, 3], [0, 2], [4, 1]]


def test_workers_share_the_work_of_their_rank(array):
    dataset = on_each_rank(array, data.RandomSampler(range(COUNT)), 2, 2)[1]
    array[0]  # the workers inherit a context that has been used
    loader = data.DataLoader(dataset, batch_size=None, num_workers=2, persistent_workers=True)
    for epoch in range(2):
        dataset.set_epoch(epoch)
        assert listed(loader) == listed(dataset)


def test_mistakes_are_named(array):
    for options in ({"rank": 0}, {"world_size": 2, "rank": 2}, {"batch_size": 0}, {"depth": -1}):
        with pytest.raises(zj.ArgumentError, match=next(iter(options))):
            ViewDataset(array.lazy.__getitem__, range(4), **options)
    for sample, message in [
        (lambda i: array[i : i + 1], "must hold a view"),
        (lambda i: {i: array.lazy[i]}, "different keys"),
        (lambda i: [array.lazy[i]] * (i + 1), "different lengths"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            list(ViewDataset(sample, range(2), 2))


def gather_as_one_of_two(rank, path, folder):
    torch.set_num_threads(1)  # as a forked DataLoader worker does
    torch.manual_seed(rank)
    dist = torch.distributed
    dist.init_process_group("gloo", f"file://{folder}/meeting", rank=rank, world_size=2)
    array, steps = zj.open(path, device="cpu"), []
    for batch in ViewDataset(lambda i: array.lazy[i], data.RandomSampler(array), batch_size=11):
        both = [torch.empty_like(batch) for _ in range(2)]
        dist.all_gather(both, batch)
        steps.append(torch.cat(both).tolist())
    (folder / f"{rank}.json").write_text(json.dumps(steps))
    dist.destroy_process_group()


@pytest.mark.timeout(120)
def test_two_ranks_of_a_process_group(path, tmp_path, monkeypatch):
    """Forking spares each of them importing PyTorch. The example's test uses torchrun."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.start_processes(
        gather_as_one_of_two, (path, tmp_path), nprocs=2, daemon=True, start_method="fork"
    )
    full, short = json.loads((tmp_path / "0.json").read_text())
    assert (len(full), len(short)) == (22, 2)
    assert set(full + short) == set(range(COUNT))
