"""One webhook. A worker looks for news in the stored state, so nothing that reports or decides ever waits for it."""
