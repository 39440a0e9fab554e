"""What every part needs: the settings, the time, a fair queue and a signal."""
