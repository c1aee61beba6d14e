package io.pindown.cli.internal.extents;

import io.pindown.Extent;
import java.util.List;
import java.util.OptionalLong;

/**
 * What {@code --extents} describes.
 *
 * @param list the bus ranges, in virtual order
 * @param virtualAddress that of the first byte, if the input has virtual addresses
 * @param notes what was assumed or left out, for the user to check
 */
public record Extents(List<Extent> list, OptionalLong virtualAddress, List<String> notes) {}
