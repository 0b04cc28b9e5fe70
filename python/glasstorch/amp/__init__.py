"""Mixed precision: `autocast` chooses each op's dtype; `GradScaler` keeps gradients in range."""

from glasstorch.amp.autocast_mode import autocast, is_autocast_available
from glasstorch.amp.decorators import custom_bwd, custom_fwd
from glasstorch.amp.grad_scaler import GradScaler
