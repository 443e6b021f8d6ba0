cutline_module(base lib::iberty lib::xxhash lib::utf8proc)
