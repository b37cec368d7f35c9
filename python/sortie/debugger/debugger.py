"""`sagemaker.debugger.debugger`, where the SDK defines these names."""

from sortie.debugger import CollectionConfig, DebuggerHookConfig, ProfilerRule, Rule, TensorBoardOutputConfig

__all__ = ["CollectionConfig", "DebuggerHookConfig", "ProfilerRule", "Rule", "TensorBoardOutputConfig"]
