"""Losses and their gradients."""

import pytest
import torch
import torch.nn.functional as F

from client import AclError, call
from table import OUT, Row, refused, table

aten = torch.ops.aten


def with_gradient(name, arguments, loss, reduction, shape=(4, 5)):
    def gradient(gradient, x, *rest):
        return torch.autograd.grad(loss(x.requires_grad_(), *rest), x, gradient)[0]

    yield Row(name, arguments, loss)
    yield Row(f"{name}Backward", lambda t: [t(*shape * (reduction == 0)), *arguments(t)], gradient)


def pointwise(reduction):
    def chances(t):
        return t(4, 5, low=0.05, high=0.95)

    def of_target(gradient, x, target, *rest):
        return torch.autograd.grad(
            aten.kl_div(x, target.requires_grad_(), reduction, log_target=rest[1]), target, gradient
        )[0]

    for name, loss in [("Mse", aten.mse_loss), ("L1", aten.l1_loss), ("SoftMargin", aten.soft_margin_loss)]:
        yield from with_gradient(f"{name}Loss", lambda t: [t(4, 5), t(4, 5), reduction], loss, reduction)
    yield from with_gradient(
        "SmoothL1Loss", lambda t: [t(4, 5), t(4, 5), reduction, 1.5], aten.smooth_l1_loss, reduction
    )
    yield from with_gradient(
        "BinaryCrossEntropy", lambda t: [chances(t), chances(t), t(5), reduction], aten.binary_cross_entropy, reduction
    )
    yield from with_gradient(
        "BinaryCrossEntropyWithLogits",
        lambda t: [t(4, 5), chances(t), t(5), t(5) if reduction else None, reduction],
        aten.binary_cross_entropy_with_logits,
        reduction,
    )

    def divergence(t):
        return [t(4, 5), t(5, low=0.1), reduction, reduction == 1]

    yield from with_gradient("KlDiv", divergence, lambda *it: aten.kl_div(*it[:3], log_target=it[3]), reduction)
    yield Row("KlDivTargetBackward", lambda t: [t(*(4, 5) * (reduction == 0)), *divergence(t)], of_target)


def likelihoods(reduction):
    for name, shape, labels in [("", (6, 5), (6,)), ("", (5,), ()), ("2d", (4, 5, 2, 3), (4, 2, 3))]:

        def arguments(t, shape=shape, labels=labels):
            return [t(*shape), t.index(*labels, below=5), t(5, low=0.5), reduction, 2]

        yield Row(f"NLLLoss{name}", arguments, getattr(aten, f"nll_loss{name}_forward"))
        yield Row(
            f"NLLLoss{name}Backward",
            lambda t, rest=arguments, labels=labels: [t(*labels * (reduction == 0)), *rest(t), t(low=1)],
            getattr(aten, f"nll_loss{name}_backward"),
        )
    labels = torch.tensor([[3, 0, -1, 1], [1, 2, 3, 0], [-1, 0, 0, 0]])
    yield Row("MultilabelMarginLoss", lambda t: [t(3, 4), labels, reduction], aten.multilabel_margin_loss_forward)


def cross_entropies(reduction):
    def arguments(t):
        return [t(6, 5), t.index(6, below=5), t(5, low=0.5)]

    def loss(x, labels, weights, *_):
        result = F.cross_entropy(x, labels, weights, ignore_index=2, reduction=reduction, label_smoothing=0.25)
        return result.reshape(-1), x.log_softmax(1), None, None

    def gradient(gradient, logarithms, *rest):
        return torch.autograd.grad(loss(logarithms.requires_grad_(), *rest)[0], logarithms, gradient)[0]

    def saved(t):
        x, *rest = arguments(t)
        return [t(6 if reduction == "none" else 1), x.log_softmax(1), *rest, None, None]

    yield Row("CrossEntropyLoss", lambda t: [*arguments(t), reduction, 2, 0.25, 0.0, False], loss, without="empty")
    yield Row(
        "CrossEntropyLossGrad",
        lambda t: [*saved(t), reduction, 2, 0.25, 0.0],
        gradient,
        tolerance=1e-3,
        without="empty",
    )


def ctc(labels, counts):
    def arguments(t):
        return [t(7, 3, 4, high=0), torch.tensor(labels), [7, 2, 5], counts]

    def loss(*given):
        losses, alphas = aten._ctc_loss(*given[:6])
        return losses, None if len(given) > 6 else alphas

    def gradient(gradient, scores, *rest):
        return aten._ctc_loss_backward(gradient, scores, *rest[:3], *aten._ctc_loss(scores, *rest[:3]), 0, True)

    yield Row("CtcLoss", lambda t: [*arguments(t), 0, False, OUT, t(3, 7, 8)], loss, without="empty")
    yield Row("CtcLossBackward", lambda t: [t(3), *arguments(t), t(3), t(3, 7, 8), 0, True], gradient, without="empty")


test_operator = table(
    [
        *(row for reduction in range(3) for row in [*pointwise(reduction), *likelihoods(reduction)]),
        Row(
            "SoftmaxCrossEntropyWithLogits",
            lambda t: [t(4, 5), t(4, 5, low=0, high=1)],
            lambda x, labels: (F.cross_entropy(x, labels, reduction="none"), x.softmax(1) - labels),
        ),
        *(row for reduction in ["none", "mean", "sum"] for row in cross_entropies(reduction)),
        *ctc([[1, 1, 2], [3, 3, 0], [0, 0, 0]], [3, 2, 0]),
        *ctc([1, 2, 1, 3, 2, 2], [3, 1, 2]),
    ]
)


@pytest.mark.parametrize("label", [-1, 3])
def test_a_label_out_of_range_fails_the_task(label):
    with pytest.raises(AclError, match="out of range"):
        call("NLLLoss", torch.ones(1, 3), torch.tensor([label]), None, 1, -100, torch.ones(()), torch.ones(()))


def test_an_unknown_reduction_is_refused():
    refused("MseLoss", torch.ones(2), torch.ones(2), 3, torch.ones(()), match="reduction is 3")
