"""A model that stock OpenNMT-py trained, for `synmt finetune`."""
