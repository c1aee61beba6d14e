package io.pindown.driver.mlx5.internal;

import io.pindown.TablePlan;
import java.lang.foreign.MemorySegment;

/** What the driver hands to the device. Of a UMR work request only the payload is modelled. */
sealed interface Mlx5Command extends TablePlan.Command {
  /** Creates a key: a working one with its list, or a free one for UMR requests to fill. */
  record CreateMkey(MemorySegment bytes) implements Mlx5Command {}

  /** Writes part of a free key's list, from an offset in octwords. */
  record UmrList(long offset, MemorySegment bytes) implements Mlx5Command {}

  /** Gives a free key its context, which makes it work. */
  record UmrContext(MemorySegment bytes) implements Mlx5Command {}

  @Override
  default String name() {
    return switch (this) {
      case CreateMkey _ -> "CREATE_MKEY";
      case UmrList _ -> "UMR list";
      case UmrContext _ -> "UMR context";
    };
  }

  @Override
  default String summary() {
    return switch (this) {
      case CreateMkey _ when bytes().byteSize() == Mlx5Layout.LIST -> "a free key, with no list";
      case CreateMkey _ -> Mlx5Layout.ACTUAL_OCTWORDS.get(bytes()) + " octwords";
      case UmrList(long offset, MemorySegment list) ->
          "%d octwords, from octword %d".formatted(list.byteSize() / Mlx5Layout.OCTWORD, offset);
      case UmrContext _ -> "enables the key";
    };
  }
}
