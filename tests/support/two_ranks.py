"""What each of two ranks does under torchrun. Any failure ends it with an error."""

import copy

import torch
import torch.distributed as dist
import torch_wick  # noqa: F401
from torch import nn
from torch.testing import assert_close


def check_gradients(rank, **options):
    """They are those of both batches, averaged."""
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Embedding(9, 4, sparse=True), nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2)
    )
    batches = torch.randint(9, (3, 2, 5))
    ours = copy.deepcopy(model).to("wick")
    if rank == 1:
        ours[1].reset_parameters()  # rank 0's weights must replace these
    shared = nn.parallel.DistributedDataParallel(ours, **options)
    for batch in batches:
        model.zero_grad()
        shared.zero_grad()
        (model(batch).square().sum() / 2).backward()
        shared(batch[rank].to("wick")).square().sum().backward()
        for mine, both in zip(ours.parameters(), model.parameters(), strict=True):
            assert_close(mine.grad.cpu().to_dense(), both.grad.to_dense())


def collectives(rank, device):
    def mine():
        return torch.arange(4.0, device=device) + 10 * rank

    def blanks(*sizes):
        return [torch.zeros(size, device=device) for size in sizes]

    summed, sent, reduced, promised = mine(), mine(), mine(), mine()
    gathered, (whole, part, dealt, received, scattered) = blanks(4, 4), blanks(8, 2, 4, 4, 2)
    work = dist.all_reduce(summed, async_op=True)
    dist.broadcast(sent, 1)
    dist.reduce(reduced, 0, dist.ReduceOp.MAX)
    dist.all_gather(gathered, mine())
    dist.all_gather_into_tensor(whole, mine())
    dist.reduce_scatter_tensor(part, mine())
    dist.all_to_all_single(dealt, mine())
    dist.scatter(scattered, list(mine().chunk(2)) if rank == 0 else None, 0)
    for each in [dist.irecv(received, 1 - rank), dist.isend(mine(), 1 - rank)]:
        each.wait()
    work.wait()
    future = dist.all_reduce(promised, async_op=True).get_future().wait()
    dist.barrier()
    return [
        summed,
        sent,
        rank or reduced,
        gathered,
        whole,
        part,
        dealt,
        received,
        scattered,
        future,
    ]


def main():
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    assert_close(collectives(rank, "wick"), collectives(rank, "cpu"), check_device=False)

    with torch.inference_mode():
        x = torch.ones(2, 3, device="wick")
        dist.all_reduce(x.t()[::2])
    assert x.tolist() == [[2, 1, 2]] * 2
    objects = [None, None]
    dist.all_gather_object(objects, x * rank)
    assert objects[1].is_wick and objects[1].tolist() == x.tolist()

    check_gradients(rank)
    check_gradients(rank, device_ids=[0], gradient_as_bucket_view=True, find_unused_parameters=True)
    dist.destroy_process_group()
    print(f"rank {rank} agrees", flush=True)


if __name__ == "__main__":
    main()
