cutline_module(import cutline_db lib::zlib)
