"""What the benchmark runs in processes of their own, with the settings of the site that is measured."""
