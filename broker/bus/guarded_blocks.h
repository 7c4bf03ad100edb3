/* For each of the small buffers in a CURVE handshake, libzmq has libsodium map, guard, lock and
 * unmap pages. That costs more than the cryptography, and interrupts the process's other threads.
 * So this file stands in for libsodium's sodium_allocarray and sodium_free. It keeps a few of the
 * blocks, wiped and still guarded and locked, for the next request of the same size. */
#pragma once

enum { GUARDED_BLOCKS_KEPT = 16, LARGEST_GUARDED_BLOCK_KEPT = 1024 };

/* Calling it also makes the linker take the file. */
void guarded_blocks_start(void);
