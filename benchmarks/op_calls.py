"""Large calls of the most used ops, for op_sweep.py.

Each line names an `op_db` entry, or a layer that has none, and gives calls of it between
semicolons. A call may use `torch`, `F`, `nn` and the names in `INPUTS`.
"""

# Each is made on first use, from the same seed in both frameworks.
INPUTS = {
    "x": "torch.randn(2000, 1000)",
    "y": "torch.randn(2000, 1000)",
    "positive": "torch.rand(2000, 1000) + 0.1",
    "share": "torch.rand(2000, 1000)",
    "half": "torch.randn(2000, 1000).bfloat16()",
    "flat": "torch.randn(2_000_000)",
    "row": "torch.randn(1000)",
    "column": "torch.randn(2000, 1)",
    "tall": "torch.randn(500_000, 4)",
    "cube": "torch.randn(128, 128, 128)",
    "square": "torch.randn(1000, 1000)",
    "stack": "torch.randn(64, 128, 64)",
    "rows": "torch.randn(20_000, 1, 32)",
    "sequence": "torch.randn(64, 32, 256)",
    "signal": "torch.randn(16, 64, 1024)",
    "image": "torch.randn(16, 32, 64, 64)",
    "last": "torch.randn(16, 32, 64, 64).contiguous(memory_format=torch.channels_last)",
    "photo": "torch.randn(8, 3, 224, 224)",
    "pixels": "torch.randn(8, 224, 224, 3)",
    "volume": "torch.randn(4, 16, 24, 24, 24)",
    "grid": "torch.rand(16, 64, 64, 2) * 2 - 1",
    "mask": "torch.rand(2000, 1000) < 0.5",
    "true": "torch.ones(2000, 1000, dtype=torch.bool)",
    "false": "torch.zeros(2000, 1000, dtype=torch.bool)",
    "index": "torch.randint(1000, (2000, 1000))",
    "labels": "torch.randint(1000, (2000,))",
    "pixel_labels": "torch.randint(32, (16, 64, 64))",
    "target": "torch.zeros(2000, 1000)",
    "conv1": "nn.Conv1d(64, 64, 5, padding=2)",
    "conv2": "nn.Conv2d(32, 32, 3, padding=1)",
    "conv3": "nn.Conv3d(16, 16, 3, padding=1)",
    "stem": "nn.Conv2d(3, 64, 7, 2, 3)",
    "pointwise": "nn.Conv2d(32, 64, 1)",
    "depthwise": "nn.Conv2d(32, 32, 3, padding=1, groups=32)",
    "transposed": "nn.ConvTranspose2d(32, 16, 4, 2, 1)",
    "norm1": "nn.BatchNorm1d(1000)",
    "norm2": "nn.BatchNorm2d(32)",
    "norm3": "nn.BatchNorm3d(16)",
    "frozen": "nn.BatchNorm2d(32).eval()",
    "layer_norm": "nn.LayerNorm(1000)",
    "group_norm": "nn.GroupNorm(8, 32)",
    "prelu": "nn.PReLU(32)",
    "lstm": "nn.LSTM(256, 256)",
    "gru": "nn.GRU(256, 256)",
    "attention": "nn.MultiheadAttention(256, 8)",
}

TABLE = """
abs: x.abs()
add: x + y; x + row; x + column; x + 1; x + y.T.contiguous().T; index + index; target.add_(1)
all: true.all(); true.all(0); true.all(1)
any: false.any(); false.any(0); false.any(1)
arange: torch.arange(2_000_000); torch.arange(0, 1, 5e-7)
argmax: x.argmax(); x.argmax(0); x.argmax(1); tall.argmax(1)
bmm: stack.bmm(stack.mT); rows.bmm(rows.mT)
bool: x.bool(); index.bool()
byte: positive.byte(); mask.byte()
cat: torch.cat([x, y]); torch.cat([x, y], 1); torch.cat([tall, tall], 1); torch.cat([last, last], 1)
chunk: x.chunk(4, 1)[1]
clamp: x.clamp(-1, 1); x.clamp(min=0); index.clamp(5, 50)
clone: x.clone(); x[:, ::2].clone()
contiguous: column[..., None].expand(2000, 300, 4).contiguous(); x.T.contiguous(); cube.permute(2, 0, 1).contiguous(); last.contiguous()
cos: x.cos()
cumsum: x.cumsum(0); x.cumsum(1); flat.cumsum(0); index.cumsum(1); mask.cumsum(1)
diag: row.diag(); square.diag()
div: x / positive; x / 3; index.div(7, rounding_mode="floor"); x.div(positive, rounding_mode="trunc")
einsum: torch.einsum("bij,bkj->bik", stack, stack); torch.einsum("ij,ij->i", x, y); torch.einsum("i,j->ij", row, row)
empty: torch.empty(2000, 1000)
eq: x == y; index == 3; index == index
exp: x.exp()
expand: row.expand(2000, 1000)
expand_as: column.expand_as(x)
eye: torch.eye(1500)
fill: target.fill_(1); target[:, ::2].fill_(1)
flatten: image.flatten(1); last.flatten(1)
flip: mask.flip(1); pixels.flip(2); x.flip(0); x.flip(1); image.flip(2, 3)
float: index.float(); mask.float(); x.double().float()
floor: x.floor()
full: torch.full((2000, 1000), 2.0)
full_like: torch.full_like(x, 2)
gather: x.gather(1, index); x.gather(0, index); x.gather(1, labels[:, None])
half: x.half()
index_select: x.index_select(0, labels); x.index_select(1, labels); flat.index_select(0, index.view(-1))
int: x.int(); index.int()
item: x[5, 5].item()
linspace: torch.linspace(0, 1, 2_000_000)
log: positive.log()
log_softmax: x.log_softmax(1); x.log_softmax(0); tall.log_softmax(1); image.log_softmax(1)
long: x.long(); mask.long()
masked_fill: x.masked_fill(mask, 0); x.masked_fill(mask[0], 1); target.masked_fill_(mask, 1)
matmul: x @ square; x @ row; flat @ flat; stack @ stack[0].T; x.T @ y
max: half.max(); x.max(); x.max(0); x.max(1); tall.max(1); torch.max(x, y); index.max()
mean: x.mean(); x.mean(0); x.mean(1); image.mean((2, 3)); image.mean((0, 2, 3)); image.mean(1)
meshgrid: torch.meshgrid(row, row, indexing="ij")
min: x.min(); x.min(0); x.min(1); torch.min(x, y)
mm: x.mm(square); x.mm(square.T); tall.T.mm(tall)
mul: x * y; x * 2; x * column; x * mask; tall * tall[0]
new_empty: x.new_empty(2000, 1000)
new_ones: x.new_ones(2000, 1000)
new_zeros: x.new_zeros(2000, 1000)
nonzero: mask.nonzero(); false.nonzero(); x.nonzero()
norm: x.norm(); x.norm(dim=1); x.norm(1, 0); x.norm(torch.inf); tall.norm(dim=1); x.norm(3, 1)
normal: target.normal_()
ones: torch.ones(2000, 1000)
ones_like: torch.ones_like(x)
permute: cube.permute(2, 0, 1)
pow: x**2; x**3; positive**0.5; positive**1.7; positive**y; 2**x; positive**-1
randint: torch.randint(1000, (2000, 1000))
randn: torch.randn(2000, 1000)
randn_like: torch.randn_like(x)
repeat: row.repeat(2000, 1); column.repeat(1, 1000); x.repeat(1, 2); tall.repeat(1, 2)
reshape: x.reshape(-1); x.T.reshape(-1)
round: x.round()
scatter: x.scatter(1, index, y); x.scatter(0, index, y); target.scatter_(1, labels[:, None], 1)
sigmoid: x.sigmoid()
sin: x.sin()
softmax: x.softmax(1); x.softmax(0); tall.softmax(1); image.softmax(1)
sort: x[:300].sort(1); x[:, :150].sort(0); flat[:300_000].sort(); index.view(-1)[:300_000].sort(); tall.sort(1)
split: x.split(100)[1]; x.split([400, 600], 1)[1]
sqrt: positive.sqrt()
squeeze: column.squeeze(1)
stack: torch.stack([x, y]); torch.stack([x, y], -1); torch.stack([row] * 1000)
std: x.std(); x.std(0); x.std(1)
sum: half.sum(); half.sum(0); x.sum(); x.sum(0); x.sum(1); tall.sum(0); tall.sum(1); cube.sum(1); index.sum(); mask.sum(); mask.sum(1)
t: x.t()
T: x.T
tanh: x.tanh()
to: x.to(torch.float64); x.to(torch.bfloat16); image.to(memory_format=torch.channels_last)
topk: half.topk(5); index.topk(5); x.topk(5); x.topk(200); flat.topk(100); x.topk(5, 0)
transpose: cube.transpose(0, 1)
unbind: x.unbind(0)[1]
uniform: target.uniform_()
unsqueeze: x.unsqueeze(1)
view: x.view(-1, 10)
view_as: flat.view_as(x)
where: torch.where(mask, x, y); torch.where(mask, x, 0); torch.where(mask)
zero_: target.zero_()
zeros: torch.zeros(2000, 1000)
zeros_like: torch.zeros_like(x)
nn.functional.adaptive_avg_pool2d: F.adaptive_avg_pool2d(image, 1); F.adaptive_avg_pool2d(image, 7); F.adaptive_avg_pool2d(last, 1)
nn.functional.avg_pool2d: F.avg_pool2d(image, 2); F.avg_pool2d(image, 3, 1, 1); F.avg_pool2d(last, 2)
nn.functional.batch_norm: norm1(x); norm2(image); norm2(last); norm3(volume); frozen(image)
nn.functional.binary_cross_entropy_with_logits: F.binary_cross_entropy_with_logits(x, share.detach())
nn.functional.conv1d: conv1(signal)
nn.functional.conv2d: conv2(image); conv2(last); stem(photo); pointwise(image); depthwise(image); depthwise(last)
nn.functional.conv3d: conv3(volume)
nn.functional.conv_transpose2d: transposed(image)
nn.functional.cross_entropy: F.cross_entropy(x, labels); F.cross_entropy(image, pixel_labels); F.cross_entropy(x, labels, label_smoothing=0.1)
nn.functional.dropout: F.dropout(x, 0.1)
nn.functional.dropout2d: F.dropout2d(image, 0.1)
nn.functional.elu: F.elu(x)
nn.functional.embedding: F.embedding(labels, x); F.embedding(index[:200], tall)
nn.functional.gelu: F.gelu(x); F.gelu(x, approximate="tanh")
nn.functional.grid_sample: F.grid_sample(image, grid, align_corners=False)
nn.functional.group_norm: group_norm(image); group_norm(last)
nn.functional.instance_norm: F.instance_norm(image)
nn.functional.interpolate: F.interpolate(image, scale_factor=2); F.interpolate(image, scale_factor=2, mode="bilinear"); F.interpolate(last, scale_factor=2, mode="bilinear"); F.interpolate(photo, 96, mode="bicubic", antialias=True)
nn.functional.l1_loss: F.l1_loss(x, y)
nn.functional.layer_norm: layer_norm(x)
nn.functional.leaky_relu: F.leaky_relu(x)
nn.functional.linear: F.linear(x, square, row); F.linear(row, square, row)
nn.functional.max_pool2d: F.max_pool2d(image, 2); F.max_pool2d(image, 3, 2, 1); F.max_pool2d(last, 3, 2, 1)
nn.functional.mse_loss: F.mse_loss(x, y)
nn.functional.multi_head_attention_forward: attention(sequence, sequence, sequence)
nn.functional.normalize: F.normalize(x); F.normalize(image)
nn.functional.one_hot: F.one_hot(labels, 1000)
nn.functional.pad: F.pad(image, (1, 1, 1, 1)); F.pad(image, (2, 2, 2, 2), "reflect"); F.pad(image, (2, 2, 2, 2), "replicate"); F.pad(image, (2, 2, 2, 2), "circular")
nn.functional.pixel_shuffle: F.pixel_shuffle(image, 2)
nn.functional.prelu: prelu(image)
nn.functional.relu: F.relu(x)
nn.functional.relu6: F.relu6(x)
nn.functional.softplus: F.softplus(x)
copy_: target.copy_(x.detach()); target.copy_(row.detach()); target.copy_(index)
rand: torch.rand(2000, 1000)
randperm: torch.randperm(1_000_000)
tolist: x[:100].tolist()
nn.LSTM: lstm(sequence)[0]
nn.GRU: gru(sequence)[0]
nn.init.orthogonal_: nn.init.orthogonal_(target[:500, :500])
"""

CALLS = {
    name: [call.strip() for call in calls.split(";")]
    for name, _, calls in (line.partition(": ") for line in TABLE.strip().splitlines())
}
