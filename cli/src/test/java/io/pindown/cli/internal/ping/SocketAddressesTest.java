package io.pindown.cli.internal.ping;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pindown.PindownException.Reason;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SocketAddressesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          10.0.0.5:9000          | 10.0.0.5:9000
          ' 10.0.0.5:9000 '      | 10.0.0.5:9000
          10.0.0.5 9000          | 10.0.0.5:9000
          10.0.0.5: 9000         | 10.0.0.5:9000
          tcp://10.0.0.5:9000/   | 10.0.0.5:9000
          10.0.0.5               | 10.0.0.5:7470
          LocalHost:9000         | 127.0.0.1:9000
          :9000                  | 127.0.0.1:9000
          9000                   | 127.0.0.1:9000
          *:9000                 | 0.0.0.0:9000
          [fd00:0::5]:9000       | [fd00::5]:9000
          [::1] 9000             | [::1]:9000
          fd00::5                | [fd00::5]:7470
          """)
  void readsAnAddressAsItIsTyped(String typed, String meant) {
    assertThat(SocketAddresses.format(SocketAddresses.parse(typed))).isEqualTo(meant);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "10.0.0.5:70000",
        "10.0.0.5:-1",
        "10.0.0.5:http",
        "10.0.5:9000",
        "10.0.0.256",
        "10.0.0.5/24",
        "me@10.0.0.5",
        "[::1",
        "10.0.0.5 10.0.0.6",
        "10.0.0.5:1 2",
        "99999999999"
      })
  void refusesWhatIsNoAddress(String typed) {
    assertThatThrownBy(() -> SocketAddresses.parse(typed))
        .hasFieldOrPropertyWithValue("reason", Reason.INVALID_ARGUMENT)
        .hasMessageContaining("such as 10.0.0.5");
  }
}
