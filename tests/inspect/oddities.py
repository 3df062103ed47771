"""Does unusual things in the very steps whose kernels are counted, and again afterwards. It prints what each gave."""

import copy
import hashlib
import io
import pickle

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


class Tagged(torch.Tensor):
    pass


def gradient(function, *shape, dtype=None):
    inputs = torch.randn(*shape, dtype=dtype, requires_grad=True)
    return torch.autograd.grad(function(inputs).abs().square().sum(), inputs)[0]


def saved_and_loaded():
    file = io.BytesIO()
    torch.save(MODEL.state_dict(), file)
    return torch.load(io.BytesIO(file.getvalue()))["weight"]


def evaluated():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 16, batch_first=True), 1).eval()
    with torch.inference_mode():
        return encoder(torch.randn(2, 5, 16), src_key_padding_mask=torch.arange(5) > torch.tensor([[2], [4]]))


def normalised(inputs):
    return inputs / torch.linalg.norm(inputs)


def penalty(inputs):
    return torch.autograd.grad(MODEL(inputs).tanh().sum(), inputs, create_graph=True)[0]


def sparse_gradient():
    table = nn.Embedding(9, 4, sparse=True)
    return torch.autograd.grad(table(torch.tensor([1, 1, 3])).square().sum(), table.weight)[0].to_dense()


def profiled():
    with torch.autograd.profiler.profile():
        return MODEL(torch.randn(3, 8))


def counted():
    from torch.utils.flop_counter import FlopCounterMode

    with FlopCounterMode(display=False) as counter:
        MODEL(torch.randn(3, 8))
    return torch.tensor(counter.get_total_flops())


def loaded():
    data = [torch.randn(3).as_subclass(Tagged) for _ in range(4)]
    return next(iter(torch.utils.data.DataLoader(data, 2)))


TARGETS = torch.tensor([0, 2, -100, 1])
ODDITIES = {
    "subclass": lambda: MODEL(torch.randn(2, 8).as_subclass(Tagged)) + 1,
    "constructed subclass": lambda: Tagged(torch.randn(2, 8)) + 1,
    "parameter": lambda: nn.Parameter(torch.randn(3)),
    "numpy": lambda: torch.from_numpy(torch.randn(3).numpy() * 2),
    "list": lambda: torch.tensor(torch.randn(3).tolist()),
    "copy": lambda: copy.deepcopy(MODEL).weight,
    "pickle": lambda: pickle.loads(pickle.dumps(MODEL)).weight,
    "save": saved_and_loaded,
    "share": lambda: torch.randn(3).share_memory_(),
    "inference": evaluated,
    "vmap": lambda: torch.func.vmap(torch.func.grad(lambda row: MODEL(row).sum()))(torch.randn(3, 8)),
    "jvp": lambda: torch.func.jvp(torch.sin, (torch.randn(3),), (torch.ones(3),))[1],
    "script": lambda: torch.jit.script(normalised)(torch.randn(3)),
    "trace": lambda: torch.jit.trace(nn.Sequential(MODEL), torch.randn(2, 8))(torch.randn(2, 8)),
    "double backward": lambda: gradient(penalty, 4, 8),
    "checkpoint": lambda: gradient(lambda x: checkpoint(MODEL, x, use_reentrant=False), 4, 8),
    "sparse": sparse_gradient,
    "nested": lambda: torch.nested.nested_tensor([torch.randn(2), torch.randn(3)]).relu().to_padded_tensor(0),
    "quantised": lambda: torch.quantize_per_tensor(torch.randn(9), 0.1, 0, torch.qint8).dequantize(),
    "profiler": profiled,
    "counter": counted,
    "loader": loaded,
    "complex": lambda: torch.view_as_real(
        gradient(lambda x: x.conj() @ x.mH, 9, 9, dtype=torch.complex64).resolve_conj()
    ),
    "stft": lambda: gradient(lambda x: torch.stft(x, 16, window=torch.hann_window(16), return_complex=True), 99),
    "scalars": lambda: gradient(lambda x: (0.3 - x * 0.1) / 0.7 + 2**x, 99, dtype=torch.bfloat16).float(),
    "product": lambda: gradient(lambda x: x.prod(1), 9, 9),
    "cumprod": lambda: gradient(lambda x: x.cumprod(1), 9, 9),
    "singular values": lambda: torch.linalg.svdvals(torch.randn(30, 30)),
    "eigenvalues": lambda: torch.linalg.eigvalsh(torch.randn(30, 30)),
    "norms": lambda: torch.linalg.norm(torch.randn(30, 30), 2) + torch.norm(torch.randn(30, 30), "nuc"),
    "inverse": lambda: gradient(lambda x: torch.linalg.solve(x, x.exp()) + x.inverse() + x.slogdet()[1], 9, 9),
    "statistics": lambda: gradient(lambda x: x.cov() + x.quantile(0.3) + x.median() + x.trace() + x.logsumexp(0), 9, 9),
    "determinant": lambda: gradient(torch.linalg.det, 9, 9),
    "smoothing": lambda: gradient(
        lambda x: functional.cross_entropy(x, TARGETS, torch.rand(3), label_smoothing=0.1), 4, 3
    ),
    "ctc": lambda: gradient(
        lambda x: functional.ctc_loss(x.log_softmax(2), torch.tensor([[1, 2]]), torch.tensor([9]), torch.tensor([2])),
        *(9, 1, 4),
    ),
    "gather": lambda: gradient(lambda x: x.gather(1, TARGETS.abs()[None] % 3) + x[:, [0, 0, 1, 1]], 1, 3),
    "strided linear": lambda: gradient(lambda x: MODEL(x.transpose(0, 1)), 5, 7, 8),
    "broadcast product": lambda: gradient(lambda x: x @ x[:1].mT, 5, 17, 33),
    "packed": lambda: gradient(lambda x: nn.LSTM(4, 4)(nn.utils.rnn.pack_padded_sequence(x, [5, 3]))[0].data, 5, 2, 4),
}

torch.manual_seed(0)
MODEL = nn.Linear(8, 8)
optimizer = torch.optim.SGD(MODEL.parameters(), lr=0.1)
for step in range(6):
    MODEL(torch.randn(4, 8)).sum().backward()
    optimizer.step()
    for name, oddity in ODDITIES.items() if step in (0, 5) else ():
        torch.manual_seed(0)
        try:
            result = oddity()
            print(name, type(result).__name__, hashlib.md5(result.detach().numpy().tobytes()).hexdigest())
        except Exception as error:
            print(name, "failed:", str(error)[:200].replace("\n", " "))
