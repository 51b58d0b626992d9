"""One file for each engine, stating only how it differs from `base.Engine`."""
