package io.pindown.cli.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.pindown.Extent;
import io.pindown.PageMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SvgPictureTest {
  @ParameterizedTest
  @CsvSource({"16, 16", "32, 32", "40, 40", "64, 0"})
  void equalCellsAreAllNumberedFromOneOrNoneIs(int cells, int numbered) {
    List<Extent> extents =
        LongStream.range(0, cells).mapToObj(i -> new Extent((1L << 36) + i * 8192, 4096)).toList();

    String svg =
        new SvgPicture("", Lane.of(PageMap.of(0, cells * 4096L, extents), Map.of())).toString();

    assertThat(Pattern.compile(">#?(\\d+)</text>").matcher(svg).results())
        .map(match -> Integer.valueOf(match.group(1)))
        .isEqualTo(IntStream.rangeClosed(1, numbered).boxed().toList());
  }
}
