"""What remote backends share: bundles, the code that runs on the remote machine, and two bases."""
