constexpr int tile = TUNE_TILE;
