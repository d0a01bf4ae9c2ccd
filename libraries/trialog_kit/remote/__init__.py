"""What remote backends share: bundles, the code that runs on the far side, and two bases."""
