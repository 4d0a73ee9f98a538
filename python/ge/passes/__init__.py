"""Passes that rewrite a model's graph while atc compiles it."""

from ..graph import NodeIo
from .base import DecomposePass, FusionBasePass, PassStage, PatternFusionPass
from .context import PassContext
from .patterns import (
    MatchResult,
    Pattern,
    PatternInputs,
    PatternMatcherConfig,
    PatternMatcherConfigBuilder,
    create_pattern,
    create_replacement,
    pattern,
)
from .registry import (
    PassDescriptor,
    clear_registered_passes,
    get_registered_passes,
    register_decompose_pass,
    register_fusion_pass,
)
from .rewriting import (
    SubgraphBoundary,
    SubgraphInput,
    SubgraphOutput,
    SubgraphRewriter,
    can_fuse,
    infer_shape,
    report_fuse,
)

__all__ = [
    "DecomposePass",
    "FusionBasePass",
    "MatchResult",
    "NodeIo",
    "PassContext",
    "PassDescriptor",
    "PassStage",
    "Pattern",
    "PatternFusionPass",
    "PatternInputs",
    "PatternMatcherConfig",
    "PatternMatcherConfigBuilder",
    "SubgraphBoundary",
    "SubgraphInput",
    "SubgraphOutput",
    "SubgraphRewriter",
    "can_fuse",
    "clear_registered_passes",
    "create_pattern",
    "create_replacement",
    "get_registered_passes",
    "infer_shape",
    "pattern",
    "register_decompose_pass",
    "register_fusion_pass",
    "report_fuse",
]
