"""Measure a small network while it trains, on a GPU if there is one. Needs the torch extra."""

import torch

import fastmetrics as fm

device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(0)
names = ["north", "east", "south", "west"]
centers = torch.tensor([[0.0, 2.0], [2.0, 0.0], [0.0, -2.0], [-2.0, 0.0]], device=device)


def batches(count):
    for _ in range(count):
        y = torch.randint(len(names), (256,), device=device)
        yield centers[y] + torch.randn(256, 2, device=device), y


model = torch.nn.Linear(2, len(names), device=device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.02)
matrix = fm.ConfusionMatrix(names=names)

for epoch in range(3):
    matrix.reset()
    for x, y in batches(40):
        logits = model(x)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, y).backward()
        optimizer.step()
        matrix.update(y, y_score=logits)  # no detach, argmax or cpu
    print(f"Epoch {epoch}: training macro F1 {matrix.f1(average='macro'):.3f}")

report = fm.Report(names=names, score_type="logit")
with torch.inference_mode():
    for x, y in batches(10):
        report.update(y, y_score=model(x))
print(f"\n{report}")
