"""What a run would cost: counts of model passes, times a short timing on this device."""
