"""scripts/test-torch installs what these need."""

import copy
import pickle

import pytest

torch = pytest.importorskip("torch")
torchcrf = pytest.importorskip("torchcrf")

from suitei.torch import CRF  # noqa: E402

close = torch.testing.assert_close


def batch(tags=5, tokens=7, sequences=4, dtype=torch.float64):
    """Time-major emissions, tags and a mask without holes."""
    torch.manual_seed(tags)
    emissions = 3 * torch.randn(tokens, sequences, tags, dtype=dtype)
    mask = torch.arange(tokens)[:, None] < torch.randint(1, tokens + 1, (sequences,))
    return emissions.requires_grad_(), torch.randint(tags, (tokens, sequences)), mask


def layer(tags=5, **options):
    crf = CRF(tags, **options)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    return crf


def with_gradients(crf, emissions, *arguments, **options):
    out = crf(emissions, *arguments, **options)
    weights = torch.linspace(-1, 2, out.numel(), device=out.device).reshape(out.shape)
    return out, *torch.autograd.grad((out * weights).sum(), [emissions, *crf.parameters()])


@pytest.mark.parametrize("tags", [1, 2, 9, 45, 200])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_matches_pytorch_crf(tags, batch_first, dtype):
    emissions, gold, mask = batch(tags, 12, 10, dtype)
    if batch_first:
        emissions, gold, mask = (t.transpose(0, 1).contiguous() for t in (emissions, gold, mask))
    ours = layer(tags, batch_first=batch_first).to(dtype)
    peer = torchcrf.CRF(tags, batch_first).double()
    peer.load_state_dict(ours.state_dict())
    ours.load_state_dict(peer.state_dict())
    tolerance = 5e-5 if dtype == torch.float32 else 1e-11
    for reduction in ("none", "sum", "mean", "token_mean"):
        found = with_gradients(ours, emissions, gold, mask, reduction)
        expected = with_gradients(peer, emissions.double(), gold, mask, reduction)
        close(found, expected, atol=tolerance, rtol=tolerance, check_dtype=False)
    assert ours.decode(emissions, mask.byte()) == peer.decode(emissions.double(), mask)
    assert ours.decode(emissions) == peer.decode(emissions.double())


def test_starts_as_pytorch_crf_does():
    torch.manual_seed(0)
    ours = CRF(4)
    torch.manual_seed(0)
    peer = torchcrf.CRF(4)
    close(ours.state_dict(), peer.state_dict())
    assert repr(ours) == repr(peer)


@pytest.mark.parametrize("kind", ["plain", "holes", "candidates", "scheme"])
def test_gradcheck(kind):
    emissions, tags, mask = batch(3, 4, 3)
    crf = layer(3, labels=["O", "B-X", "I-X"], scheme="bio" if kind == "scheme" else None).double()
    if kind == "holes":
        tags[1, 0], tags[0, 1], mask[:, 2] = -100, -1, False
    elif kind == "candidates":
        tags = torch.nn.functional.one_hot(tags, 3).bool() | (emissions > 0)
    elif kind == "scheme":
        tags = tags.clamp(max=1)
    names = [name for name, _ in crf.named_parameters()]

    def function(emissions, *parameters):
        values = dict(zip(names, parameters, strict=True))
        return torch.func.functional_call(crf, values, (emissions, tags, mask, "none"))

    assert torch.autograd.gradcheck(function, (emissions, *crf.parameters()))


def test_a_second_derivative_is_refused():
    emissions, tags, _ = batch()
    with pytest.raises(NotImplementedError):
        torch.autograd.grad(layer()(emissions, tags), emissions, create_graph=True)


def test_minus_100_and_holes_join_their_neighbours():
    emissions, tags, _ = batch(sequences=1)
    crf = layer()
    mask = torch.tensor([0, 1, 0, 0, 1, 1, 0]).bool()[:, None]
    kept = mask[:, 0]
    expected = crf(emissions[kept], tags[kept], reduction="token_mean")
    close(crf(emissions, tags, mask, "token_mean"), expected)
    close(crf(emissions, tags.masked_fill(~mask, -100), reduction="token_mean"), expected)
    assert crf.decode(emissions, mask) == crf.decode(emissions[kept])
    assert crf.decode(emissions, torch.zeros_like(mask)) == [[]]
    assert crf(emissions, tags, torch.zeros_like(mask), "token_mean") == 0


def test_marginals_nbest_and_spans_agree_with_the_likelihood():
    emissions, _, _ = batch(3, 3, 1)
    crf = layer(3)
    (paths,) = crf.nbest(emissions, 30)
    assert len(paths) == 27
    assert [paths[0][0]] == crf.decode(emissions)
    expected = torch.zeros_like(emissions)
    for path, log in paths:
        assert crf(emissions, torch.tensor(path)[:, None]).item() == pytest.approx(log)
        expected[range(3), 0, path] += torch.tensor(log, dtype=torch.float64).exp()
    close(crf.marginals(emissions), expected)
    span = crf(emissions, torch.tensor([[-1], [2], [0]]), reduction="none").exp()
    close(crf.span_probabilities(emissions, [(0, 1, [2, 0])]), span)


def test_a_scheme_forbids_broken_entities_and_adds_no_state():
    names = ["O", "B-X", "I-X", "E-X", "S-X"]
    crf = layer(labels=names, scheme="bioes")
    assert crf.state_dict().keys() == CRF(5).state_dict().keys()
    emissions, _, _ = batch(tokens=3, sequences=1)
    for copied in (copy.deepcopy(crf), pickle.loads(pickle.dumps(crf))):
        found = {"".join(names[tag][0] for tag in p) for p, _ in copied.nbest(emissions, 125)[0]}
        singles = {a + b + c for a in "OS" for b in "OS" for c in "OS"}
        assert found == singles | {"BIE", "BEO", "BES", "OBE", "SBE"}
    with pytest.raises(ValueError, match="sequence 0, token 1: the given labels are impossible"):
        crf(emissions, torch.tensor([[0], [2], [3]]))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_widened(dtype):
    inputs, tags, mask = batch(dtype=torch.float32)
    linear, crf = torch.nn.Linear(5, 5), layer()
    with torch.autocast("cpu", dtype):
        emissions = linear(inputs)
        found = with_gradients(crf, emissions, tags, mask)
    expected = with_gradients(crf, emissions.float(), tags, mask)
    assert (emissions.dtype, found[0].dtype, found[1].dtype) == (dtype, torch.float32, dtype)
    close(found, (expected[0], expected[1].to(dtype), *expected[2:]))


@pytest.mark.parametrize(("batch_first", "reduction"), [(False, "token_mean"), (True, "none")])
def test_compiles_into_one_graph(batch_first, reduction):
    emissions, tags, mask = batch(3, dtype=torch.float32)
    crf = layer(3, batch_first=batch_first, labels=["O", "B-X", "I-X"], scheme="bio")
    arguments = emissions, tags.clamp(max=1), mask, reduction
    compiled = torch.compile(crf, fullgraph=True, backend="aot_eager")
    close(with_gradients(compiled, *arguments), with_gradients(crf, *arguments))
    decode = torch.compile(lambda x: crf.decode(2 * x), backend="aot_eager")
    assert decode(emissions) == crf.decode(2 * emissions)


def test_results_go_back_to_the_device():
    emissions, tags, _ = batch()
    crf = layer().to("meta")
    found = with_gradients(crf, emissions.to("meta"), tags.to("meta"))
    assert {tensor.device.type for tensor in found} == {"meta"}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_gives_the_same_answers():
    arguments, crf = batch(), layer()
    expected = with_gradients(crf, *arguments)
    found = with_gradients(crf.cuda(), *(tensor.cuda() for tensor in arguments))
    close(found, [tensor.cuda() for tensor in expected])


def test_decodes_in_forked_loader_workers():
    crf = layer(45)
    batches = [torch.randn(128, 32, 45) for _ in range(2)]
    expected = [crf.decode(emissions) for emissions in batches]
    loader = torch.utils.data.DataLoader(
        batches,
        batch_size=None,
        collate_fn=crf.decode,
        num_workers=2,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert list(loader) == expected
