"""Small seeded trainings, by name. Each prints its exact losses, and what is true of its model, as JSON.

It runs on Python 3.8 and PyTorch 2.1 too.
"""

import copy
import json
import os
import sys
import tempfile

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

STEPS = 8
BATCH = 16
WIDTH = 64
HIDDEN = 96
CLASSES = 10
LOSSES = []


def network():
    return nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.GELU(), nn.Dropout(0.1), nn.Linear(HIDDEN, CLASSES))


def loader(batches=STEPS, shape=(WIDTH,), **options):
    data = TensorDataset(torch.randn(batches * BATCH, *shape), torch.randint(CLASSES, (batches * BATCH,)))
    return DataLoader(data, batch_size=BATCH, shuffle=True, **options)


def fit(model, batches, forward=None, accumulation=1):
    optimizer = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad])
    for number, (inputs, targets) in enumerate(batches, 1):
        loss = functional.cross_entropy((forward or model)(inputs), targets)
        loss.backward()
        LOSSES.append(loss.item())
        if number % accumulation == 0:
            optimizer.step()
            optimizer.zero_grad()
    return model


def plain():
    return fit(network(), loader(num_workers=1, persistent_workers=True))


def accumulated():
    return fit(network(), loader(3 * STEPS), accumulation=3)


def autocast():
    model = network()
    return fit(model, loader(), torch.autocast("cpu", torch.bfloat16)(model.__call__))


def checkpointed(reentrant=False):
    model = network()
    return fit(model, loader(), lambda inputs: checkpoint(model, inputs.requires_grad_(), use_reentrant=reentrant))


def reentrant():
    return checkpointed(reentrant=True)


def compiled():
    model = network()
    return fit(torch.compile(model), loader())


def compiled_step():
    model = network()
    optimizer = torch.optim.AdamW(model.parameters())

    @torch.compile(backend="aot_eager")
    def step(inputs, targets):
        loss = functional.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss

    LOSSES.extend(step(*batch).item() for batch in loader())
    return model


def ddp():
    torch.distributed.init_process_group("gloo")
    model = fit(nn.parallel.DistributedDataParallel(network()), loader())
    torch.distributed.destroy_process_group()
    return model


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, inputs):
        heads = self.layer(inputs).unflatten(2, (4, -1)).transpose(1, 2)
        return functional.scaled_dot_product_attention(heads, heads, heads).mean(dim=(1, 2))


def attention():
    return fit(Attending(), loader(shape=(32, WIDTH)))


class Mixed(nn.Module):
    """As many kinds of layer as may take another path when they are watched."""

    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(
            nn.Conv1d(12, 12, 3, padding=1, groups=4), nn.BatchNorm1d(12), nn.ReLU(inplace=True), nn.MaxPool1d(2)
        )
        self.lstm = nn.LSTM(WIDTH // 2, 16, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(32, 32, batch_first=True)
        self.encoder = nn.TransformerEncoderLayer(32, 4, 48, batch_first=True)
        self.head = nn.utils.parametrizations.spectral_norm(nn.Linear(32, CLASSES))

    def forward(self, inputs):
        hidden = self.encoder(self.gru(self.lstm(self.front(inputs))[0])[0])
        hidden = hidden.masked_fill(hidden > 2, 0) * hidden.sigmoid().cumprod(1)
        return self.head(torch.einsum("btd,bt->bd", hidden, hidden.std(dim=2).softmax(1)))


def mixed():
    return fit(Mixed(), loader(shape=(12, WIDTH)))


def by_hand():
    model = network()
    for _ in range(STEPS):
        loss = model(torch.randn(BATCH, WIDTH)).square().mean()
        loss.backward()
        LOSSES.append(loss.item())
        with torch.no_grad():
            for parameter in model.parameters():
                parameter.sub_(0.1 * parameter.grad)
                parameter.grad = None
    return model


def adversarial():
    """Two optimizers, and an average of the weights that is no part of the model."""
    maker, judge = nn.Linear(CLASSES, WIDTH), network()
    average = copy.deepcopy(maker)
    optimizers = [torch.optim.Adam(each.parameters()) for each in (judge, maker)]
    for real, _ in loader():
        fake = maker(torch.randn(BATCH, CLASSES))
        for optimizer in optimizers:
            is_judge = optimizer is optimizers[0]
            loss = (judge(fake.detach()) - judge(real)).mean() if is_judge else -judge(fake).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            LOSSES.append(loss.item())
        average.weight.data.lerp_(maker.weight.data, 0.1)
    return nn.ModuleList([maker, judge])


def overflowing():
    """The scaler skips the first two steps."""
    model = network()
    optimizer = torch.optim.AdamW(model.parameters())
    scaler = torch.amp.GradScaler("cpu")
    for number, (inputs, targets) in enumerate(loader()):
        loss = functional.cross_entropy(model(inputs), targets)
        scaler.scale(loss * (float("inf") if number < 2 else 1)).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        LOSSES.append(loss.item())
    return model


def lightning():
    import lightning

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.network = network()

        def training_step(self, batch, _):
            loss = functional.cross_entropy(self.network(batch[0]), batch[1])
            LOSSES.append(loss.item())
            return loss

        def validation_step(self, batch, _):
            self.network(batch[0])

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    model = Classifier()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(max_epochs=2, accumulate_grad_batches=2, accelerator="cpu", **quiet)
    trainer.fit(model, loader(), loader(2))
    return model


def lora():
    import peft
    import transformers

    sizes = {"hidden_size": WIDTH, "intermediate_size": HIDDEN, "num_hidden_layers": 2, "num_attention_heads": 4}
    base = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=200, use_cache=False, **sizes))
    model = peft.get_peft_model(base, peft.LoraConfig(r=4, target_modules=["q_proj", "v_proj"], task_type="CAUSAL_LM"))
    texts = [torch.randint(200, (20 + number % 13,)) for number in range(8 * STEPS)]

    def collate(rows):
        tokens = nn.utils.rnn.pad_sequence([row["input_ids"] for row in rows], batch_first=True)
        return {"input_ids": tokens, "labels": tokens}

    with tempfile.TemporaryDirectory() as folder:
        batches = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 2, "max_steps": STEPS}
        quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True, "use_cpu": True}
        arguments = transformers.TrainingArguments(folder, logging_steps=1, **batches, **quiet)
        data = [{"input_ids": text} for text in texts]
        trainer = transformers.Trainer(model, arguments, train_dataset=data, data_collator=collate)
        trainer.train()
    LOSSES.extend(entry["loss"] for entry in trainer.state.log_history if "loss" in entry)
    return model


def unet():
    import diffusers

    blocks = {"down_block_types": ("DownBlock2D", "AttnDownBlock2D"), "up_block_types": ("AttnUpBlock2D", "UpBlock2D")}
    model = diffusers.UNet2DModel(8, block_out_channels=(16, 16), layers_per_block=1, norm_num_groups=4, **blocks)
    times = torch.arange(BATCH)
    return fit(model, loader(shape=(3, 8, 8)), lambda images: model(images, times).sample.flatten(1))


def folds():
    fit(nn.Linear(WIDTH, CLASSES), loader())
    return [fit(network(), loader()) for _ in range(7)][-1]


def unfrozen():
    model = network()
    optimizer = torch.optim.AdamW(model.parameters())
    for number, (inputs, targets) in enumerate(loader(3 * STEPS)):
        model[0].requires_grad_(number >= 10)
        loss = functional.cross_entropy(model(inputs), targets)
        loss.backward()
        LOSSES.append(loss.item())
        optimizer.step()
    return model


def encoder(batch_first):
    return nn.TransformerEncoderLayer(WIDTH, 2, HIDDEN, batch_first=batch_first)


def frozen_encoder():
    model = nn.Sequential(encoder(True).eval().requires_grad_(False), nn.Linear(WIDTH, CLASSES))
    return fit(model, loader(shape=(5, WIDTH)), lambda inputs: model[1](torch.no_grad()(model[0])(inputs).mean(1)))


def sequence_first():
    model = encoder(False)
    batches = [(torch.randn(70, BATCH, WIDTH), torch.randint(CLASSES, (BATCH,))) for _ in range(STEPS)]
    return fit(model, batches, lambda inputs: model(inputs)[-1])


def sparse():
    model, edges = network(), torch.eye(BATCH).to_sparse()
    return fit(model, loader(), lambda inputs: torch.mm(edges, model(inputs)))


def main():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = globals()[sys.argv[1]]()
    parameters = list(model.parameters())
    truth = {
        "losses": [loss.hex() for loss in LOSSES],
        "weights": float(sum(each.detach().double().sum() for each in parameters)).hex(),
        "parameters": sum(each.numel() for each in parameters),
        "trainable_parameters": sum(each.numel() for each in parameters if each.requires_grad),
        "graphs": dict(getattr(sys.modules.get("torch._dynamo.utils"), "counters", {}).get("stats", {})),
        "modes_left": torch._C._len_torch_dispatch_stack(),
    }
    if os.environ.get("RANK", "0") == "0":
        print("truth", json.dumps(truth))


if __name__ == "__main__":
    main()
