package io.pindown.driver.sim;

import io.pindown.spi.ErrnoException;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;

/** Which way a burst of bytes goes. A burst always lies in a byte array. */
enum Direction {
  FROM_MEMORY,
  TO_MEMORY;

  /** Copies between a burst and the start of some memory. */
  void copy(MemorySegment memory, MemorySegment burst) {
    if (this == TO_MEMORY) {
      memory.copyFrom(burst);
    } else {
      burst.copyFrom(memory.asSlice(0, burst.byteSize()));
    }
  }

  /** Copies between a burst and a file that stands for memory. A failure is {@code EFAULT}. */
  void copy(RandomAccessFile memory, long position, MemorySegment burst) {
    byte[] array = (byte[]) burst.heapBase().orElseThrow();
    try {
      memory.seek(position);
      if (this == TO_MEMORY) {
        memory.write(array, (int) burst.address(), (int) burst.byteSize());
      } else {
        memory.readFully(array, (int) burst.address(), (int) burst.byteSize());
      }
    } catch (IOException e) {
      ErrnoException fault = new ErrnoException("A copy by address", ErrnoException.EFAULT);
      fault.initCause(e);
      throw fault;
    }
  }
}
