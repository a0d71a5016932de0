"""The checkpoints and options of stock OpenNMT-py, for `synmt finetune`."""
