package io.pindown.driver.mlx5.internal;

import io.pindown.TablePlan;
import java.lang.foreign.MemorySegment;

/** What the driver hands to the device. Of a UMR work request only the payload is modelled. */
sealed interface Mlx5Command extends TablePlan.Command {
  /** Creates a key: a working one with its list, or a free one for UMR requests to fill. */
  record CreateMkey(MemorySegment bytes) implements Mlx5Command {
    @Override
    public String name() {
      return "CREATE_MKEY";
    }

    @Override
    public String summary() {
      long octwords = Mlx5Layout.ACTUAL_OCTWORDS.get(bytes);
      return octwords == 0 ? "a free key, with no list" : octwords + " octwords";
    }
  }

  /** Writes part of a free key's list, from an offset in octwords. */
  record UmrList(long offset, MemorySegment bytes) implements Mlx5Command {
    @Override
    public String name() {
      return "UMR list";
    }

    @Override
    public String summary() {
      return "%d octwords, from octword %d"
          .formatted(bytes.byteSize() / Mlx5Layout.OCTWORD, offset);
    }
  }

  /** Gives a free key its context, which makes it work. */
  record UmrContext(MemorySegment bytes) implements Mlx5Command {
    @Override
    public String name() {
      return "UMR context";
    }

    @Override
    public String summary() {
      return "enables the key";
    }
  }
}
