/**
 * A host of NVMe over Fabrics, which reads and writes the blocks of a standard target such as
 * Linux's. The host only sends commands. Each names a buffer by its key, and the target reads or
 * writes that buffer itself. Start at {@link io.pindown.examples.nvme.NvmeHost}.
 */
package io.pindown.examples.nvme;
