#include <Arduino.h>

void setup()
{
    Serial.begin(115200);
    pinMode(LED_BUILTIN, OUTPUT);
    digitalWrite(LED_BUILTIN, HIGH);
    String name = Serial.readStringUntil('\n');
    Serial.print("hello, ");
    Serial.println(name);
}

void loop()
{
    unsigned long before = millis();
    delay(250);
    Serial.println(millis() - before);
    if (millis() > 700) {
        Serial.flush();
        exit(digitalRead(LED_BUILTIN));
    }
}
