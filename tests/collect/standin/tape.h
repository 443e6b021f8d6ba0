/* A tape is what CUPTI told a subscriber during a real run, as text: tap.c writes one and replay.c plays
 * it through the stand-in. Numbers are hexadecimal.
 *
 *   id TID HANDLE ID           what CUPTI answers for this stream, graph or node from now on
 *   sizes FUNCTION SIZE...     a kernel's parameters
 *   name TEXT                  the kernel or device name of the next call or record
 *   call TID TIME DOMAIN ID SITE CORRELATION CONTEXT CONTEXT_ID RESULT NAME PATCH...
 *   resource TID ID CONTEXT STREAM GRAPH ORIGINAL_GRAPH NODE ORIGINAL_NODE TYPE DEPENDENCY EXECUTABLE
 *   record BYTES
 *
 * A patch is OFFSET=BYTES within the call's parameters; OFFSET.OFFSET=BYTES follows the pointer there. */
#pragma once

#define TAPE_VARIABLE "CUTLINE_TAPE" /* where the tap writes */
