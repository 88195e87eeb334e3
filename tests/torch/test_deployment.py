"""The layer under transformers, mixed precision, torch.func and each way to export a model."""

import io

import pytest

torch = pytest.importorskip("torch")

from suitei.torch import CRF  # noqa: E402

close = torch.testing.assert_close
NAMES = ["O", "B-X", "I-X", "E-X", "S-X"]
LAYERS = [{}, {"batch_first": True, "labels": NAMES, "scheme": "bioes"}]
# Other than that of the export, which is 6 by 3.
SHAPES = [(1, 1), (2, 9), (17, 4), (40, 1)]

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


def require_torchscript():
    if not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")


def layer(**options):
    torch.manual_seed(0)
    crf = CRF(5, **options)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter)
    return crf


def batch(shape=(6, 3)):
    """Emissions, and a mask with holes and, if there is room, an empty row and column."""
    mask = torch.rand(shape) < 0.7
    if min(shape) > 3:
        mask[1], mask[:, 2] = False, False
    return 3 * torch.randn(*shape, 5), mask.long()


def possible_tags(shape):
    """Tags that keep the scheme whichever are skipped: O, S-X, unknown, and -100."""
    return torch.tensor([0, 4, -1, -100])[torch.randint(4, shape)]


class Decoder(torch.nn.Module):
    def __init__(self, crf):
        super().__init__()
        self.crf = crf

    def forward(self, emissions, mask):
        return self.crf.decode(emissions, mask)


@pytest.mark.parametrize("options", LAYERS)
def test_padded_paths_are_the_lists(options):
    crf = layer(**options)
    emissions, mask = batch((7, 5))
    padded = crf.decode_padded(emissions, mask)
    assert torch.equal(padded == -100, mask == 0)
    rows = padded if crf.batch_first else padded.t()
    assert [row[row >= 0].tolist() for row in rows] == crf.decode(emissions, mask)


def any_batch_and_length():
    dimensions = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    return dimensions, dimensions


def through_onnx(decoder, example, dynamo):
    runtime = pytest.importorskip("onnxruntime")
    names = ["emissions", "mask"]
    if dynamo:
        program = torch.onnx.export(
            decoder, example, dynamo=True, dynamic_shapes=any_batch_and_length(), verbose=False
        )
        graph = program.model_proto.SerializeToString()
    else:
        axes = {name: {0: "first", 1: "second"} for name in names}
        file = io.BytesIO()
        torch.onnx.export(
            decoder, example, file, dynamo=False, input_names=names, dynamic_axes=axes
        )
        graph = file.getvalue()
    session = runtime.InferenceSession(graph)

    def run(*tensors):
        feed = {name: tensor.numpy() for name, tensor in zip(names, tensors, strict=True)}
        return torch.from_numpy(session.run(None, feed)[0])

    return run


def saved_and_loaded(module):
    return torch.jit.load(io.BytesIO(module.save_to_buffer()))


EXPORTS = {
    "onnx": lambda decoder, example: through_onnx(decoder, example, dynamo=True),
    "onnx by tracing": lambda decoder, example: through_onnx(decoder, example, dynamo=False),
    "trace": lambda decoder, example: saved_and_loaded(torch.jit.trace(decoder, example)),
    "script": lambda decoder, _: saved_and_loaded(torch.jit.script(decoder.crf)).decode_padded,
    "export": lambda decoder, example: torch.export.export(
        decoder, example, dynamic_shapes=any_batch_and_length()
    ).module(),
}


@pytest.mark.parametrize("options", LAYERS)
@pytest.mark.parametrize("way", EXPORTS)
def test_an_exported_decoder_takes_any_batch_length_and_mask(way, options):
    if way in ("trace", "script"):
        require_torchscript()
    crf = layer(**options)
    exported = EXPORTS[way](Decoder(crf).eval(), batch())
    for shape in SHAPES:
        emissions, mask = batch(shape)
        assert torch.equal(exported(emissions, mask), crf.decode_padded(emissions, mask))


@pytest.mark.parametrize("options", LAYERS)
def test_a_script_gives_the_lists_and_the_likelihood(options):
    require_torchscript()
    crf = layer(**options)
    script = saved_and_loaded(torch.jit.script(crf))
    for shape in SHAPES:
        emissions, mask = batch(shape)
        assert script.decode(emissions, mask) == crf.decode(emissions, mask)
        assert script.decode(emissions) == crf.decode(emissions)
        tags = possible_tags(shape)
        for reduction in ("none", "sum", "mean", "token_mean"):
            arguments = emissions, tags, mask, reduction
            close(script(*arguments), crf(*arguments), atol=1e-4, rtol=1e-5)


def test_the_likelihood_exports():
    crf = layer()
    emissions, mask = batch()
    shapes = (any_batch_and_length()[0],) * 3
    example = emissions, possible_tags(mask.shape), mask
    exported = torch.export.export(crf, example, dynamic_shapes=shapes).module()
    emissions, mask = batch((11, 4))
    arguments = emissions, possible_tags(mask.shape), mask
    close(exported(*arguments), crf(*arguments))


@pytest.mark.parametrize("options", LAYERS)
@pytest.mark.parametrize("as_sets", [False, True])
def test_torch_func_gives_the_analytic_gradient(options, as_sets):
    crf = layer(**options).double()
    emissions, mask = batch((7, 5))
    emissions = emissions.double().requires_grad_()
    tags = possible_tags(mask.shape)
    if as_sets:
        tags = (emissions > 0).index_fill(2, torch.tensor([0]), True)

    def likelihood(parameters, emissions):
        return torch.func.functional_call(crf, parameters, (emissions, tags, mask))

    by_name, by_emission = torch.func.grad(likelihood, (0, 1))(
        dict(crf.named_parameters()), emissions
    )
    expected = torch.autograd.grad(crf(emissions, tags, mask), [*crf.parameters(), emissions])
    close((*by_name.values(), by_emission), expected)


def test_vmap_gives_each_sequence_its_gradient():
    crf = layer(batch_first=True)
    emissions, mask = batch((3, 6))
    tags = possible_tags(mask.shape)
    one = torch.func.grad(lambda *rows: crf(*(row[None] for row in rows)))
    (expected,) = torch.autograd.grad(crf(emissions.requires_grad_(), tags, mask), emissions)
    close(torch.func.vmap(one)(emissions.detach(), tags, mask), expected)


@pytest.mark.parametrize("reduction", ["mean", "none"])
@pytest.mark.parametrize("overflow", [torch.inf, -torch.inf, torch.nan])
def test_a_scaler_skips_a_batch_that_overflows(overflow, reduction):
    crf = layer()
    optimiser, scaler = torch.optim.SGD(crf.parameters(), 0.1), torch.amp.GradScaler("cpu")
    emissions, _ = batch()
    tags = torch.zeros(6, 3, dtype=torch.long)

    def step(emissions):
        before = crf.transitions.detach().clone()
        optimiser.zero_grad()
        loss = -crf(emissions.half(), tags, reduction=reduction).sum()
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        return loss.isnan().item(), not torch.equal(before, crf.transitions)

    assert step(
        emissions.index_put(tuple(torch.tensor([[2], [1], [0]])), torch.tensor(overflow))
    ) == (
        True,
        False,
    )
    assert step(emissions) == (False, True)


def test_an_overflow_does_not_hide_tags_that_break_the_scheme():
    crf = layer(**LAYERS[1])
    with pytest.raises(ValueError, match="the given labels are impossible"):
        crf(torch.full((1, 2, 5), torch.inf), torch.tensor([[0, 2]]))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """A class of tagger, and a checkpoint of its encoder alone."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("bert")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "vocab_size": 8}
    config = transformers.BertConfig(num_hidden_layers=1, num_attention_heads=1, **sizes)
    transformers.BertModel(config).save_pretrained(folder)

    class Tagger(transformers.BertPreTrainedModel):
        def __init__(self, config):
            super().__init__(config)
            self.bert, self.crf = transformers.BertModel(config), CRF(9)
            self.post_init()

    return Tagger, folder


def test_from_pretrained_starts_the_layer_and_keeps_a_saved_one(bert, tmp_path):
    tagger, folder = bert
    model = tagger.from_pretrained(folder)
    for parameter in model.crf.parameters():
        assert parameter.abs().max() <= 0.1 and parameter.std() > 0.01
        torch.nn.init.normal_(parameter)
    model.save_pretrained(tmp_path)
    close(tagger.from_pretrained(tmp_path).crf.state_dict(), model.crf.state_dict())


def test_from_pretrained_keeps_what_the_model_itself_initialises(bert):
    tagger, folder = bert

    class Own(tagger):
        def _init_weights(self, module):
            super()._init_weights(module)
            if isinstance(module, CRF):
                torch.nn.init.ones_(module.transitions)

    crf = Own.from_pretrained(folder).crf
    assert (crf.transitions == 1).all() and crf.start_transitions.abs().max() <= 0.1
