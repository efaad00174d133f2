"""The oracle: transformers' own forward pass, with each modality's embeddings swapped in by hooks."""

import copy

import torch


class PlainModel(torch.nn.Module):
    """From a tensor per modality, special tokens left out, to the probabilities of a game's targets."""

    def __init__(self, game):
        super().__init__()
        checkpoint, self.window = game.network.checkpoint, game.features.window
        self.model, self.task, self.targets = copy.deepcopy(checkpoint.model), checkpoint.task.name, game.targets
        self.batch, self.free = checkpoint.collate([self.window]), torch.from_numpy(self.window.word >= 0)
        self.names, self.given, self.seen = list(game.network.inlets.modalities), {}, {}
        base, kind = self.model.base_model, self.model.config.model_type
        if "text" in self.names:
            self.model.get_input_embeddings().register_forward_hook(lambda _, __, out: self.swap("text", out))
        width = self.model.config.hidden_size
        if "position" in self.names:
            table = base.embeddings.position_embeddings
            table.register_forward_hook(lambda _, __, out: self.swap("position", out, slice(width)))
        if kind == "lilt":
            stream = base.layout_embeddings
            stream.box_position_embeddings.register_forward_hook(
                lambda _, __, out: self.swap("position", out, slice(width, None))
            )
            stream.box_linear_embeddings.register_forward_pre_hook(lambda _, inputs: self.swap("layout", inputs[0]))
        if kind == "layoutlmv3":
            spatial = base.embeddings.calculate_spatial_position_embeddings
            base.embeddings.calculate_spatial_position_embeddings = lambda boxes: self.swap("layout", spatial(boxes))
        if kind == "layoutlm":  # its box embeddings are added up, so the change in their sum joins that of the text
            base.embeddings.LayerNorm.register_forward_pre_hook(self.add_layout)
        self.run(1)
        self.x = tuple(
            self.batch["pixel_values"] if name == "image" else torch.cat(self.seen[name], -1) for name in self.names
        )

    def add_layout(self, _, inputs):
        tables, (left, top, right, bottom) = self.model.base_model.embeddings, self.batch["bbox"].unbind(-1)
        x, y = tables.x_position_embeddings, tables.y_position_embeddings
        own = x(left) + y(top) + x(right) + y(bottom)
        own = own + tables.h_position_embeddings(bottom - top) + tables.w_position_embeddings(right - left)
        return inputs[0] - own + self.swap("layout", own)

    def swap(self, name, embedded, columns=slice(None)):
        if not self.given:
            self.seen.setdefault(name, []).append(embedded[:, self.free])
            return embedded
        swapped = embedded.expand(len(self.given[name]), -1, -1).clone()
        swapped[:, self.free] = self.given[name][..., columns]
        return swapped

    def run(self, count, **options):
        batch = {name: value.expand(count, *value.shape[1:]) for name, value in self.batch.items()}
        if "image" in self.given:
            batch["pixel_values"] = self.given["image"]
        if self.model.config.model_type == "bros":
            batch["bbox"] = self.swap("layout", batch["bbox"])
        return self.model(**batch, **options)

    def forward(self, *inputs):
        self.given = dict(zip(self.names, inputs, strict=True))
        return probabilities(self.run(len(inputs[0])), self.task, self.window, self.targets)


def probabilities(output, task, window, specs):
    """Each spec's mean softmax probability, as (batch, K)."""
    if task == "qa":
        logits = torch.stack([output.start_logits, output.end_logits], -1)[:, : len(window.ids)].double()
        table = logits.masked_fill(torch.from_numpy(window.word < 0)[:, None], -torch.inf).softmax(1)
    else:
        table = (output.logits[:, None] if task == "cls" else output.logits).double().softmax(-1)
    return torch.stack([table[:, each.tokens, each.columns].mean(1) for each in specs], 1)


def masks(game):
    """Captum's `feature_mask`, worked out from the words and patches rather than taken from the engine."""
    word = torch.from_numpy(game.features.window.word)
    rank, found, first = word[word >= 0].unique(return_inverse=True)[1], [], 0
    for name in game.network.inlets.modalities:
        if name == "image":
            side = game.features.batch["pixel_values"].shape[-1] // 16
            own = torch.arange(side**2).view(side, side).kron(torch.ones(16, 16, dtype=torch.long))[None, None]
        else:
            own = rank[None, :, None]
        found.append(first + own)
        first += int(own.max()) + 1
    return tuple(found)


def group_sums(game, attributions):
    """Pool one target's raw Captum attributions to (N,)."""
    sums = torch.zeros(game.n_groups, dtype=torch.float64)
    for mask, scores in zip(masks(game), attributions, strict=True):
        sums.index_add_(0, mask.expand_as(scores).flatten(), scores.detach().double().flatten())
    return sums
