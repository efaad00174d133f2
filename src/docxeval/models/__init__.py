"""The transformers models: where each modality enters, the three tasks, and fine-tuning."""
