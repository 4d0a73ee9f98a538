import torch

from table import ALL, CUBE, OUT, Row, refused, table

test_rows = table(
    [
        Row("Add", lambda t: [t(3, 4), t(4), 1], lambda x, y, alpha: torch.add(x, y, alpha=alpha), ALL),
        Row("LeakyRelu", lambda t: [t.special(), 0.25], torch.nn.functional.leaky_relu),
        Row("Matmul", lambda t: [t(2, 5, 7), t(7, 7), OUT, 1], lambda x, y, _: x @ y, CUBE),
    ]
)


def test_r():
    refused("Add", torch.zeros(2), torch.zeros(3), 1, torch.zeros(2), match="self and other")
