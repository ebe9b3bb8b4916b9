"""What H-FCN and its heat-map network share, and what training needs of either."""

from torch import Tensor, nn


class PatchNetwork(nn.Module):
    """One sub-network that diagnoses from each patch. Subclasses may add levels above it.

    Args:
        locations_mm: The patches' centres in the template, `(P, 3)`, RAS millimetres. Kept with the weights.
        classes: The number of classes.
        patch_size: In voxels.
        patch: Maps `(B, P, 1, S, S, S)` to features `(B, P, F)` and logits `(B, P, C)`.
    """

    locations_mm: Tensor

    def __init__(self, locations_mm: Tensor, classes: int, patch_size: int, patch: nn.Module) -> None:
        super().__init__()
        self.classes, self.patch_size = classes, patch_size
        self.register_buffer("locations_mm", locations_mm.float().clone())
        self.patch = patch

    @property
    def levels(self) -> list[str]:
        return [name for name, _ in self.named_children()]

    def forward(self, patches: Tensor) -> dict[str, Tensor]:
        """Map `(B, P, 1, S, S, S)` to each level's logits, `(B, its sub-networks, C)`."""
        return self.from_patch_level(*self.patch_level(patches))

    def patch_level(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """Give features and logits. Where that level is frozen, they may come ready, joined as `(B, P, F + C)`."""
        return (
            (patches[..., : -self.classes], patches[..., -self.classes :]) if patches.ndim == 3 else self.patch(patches)
        )

    def from_patch_level(self, features: Tensor, logits: Tensor) -> dict[str, Tensor]:
        """Run the levels above on what the patch level gave."""
        return {"patch": logits}
