#!/usr/bin/env php
<?php
// Publishes one event, once, however often it has to be sent. Needs PHP 8.
// Usage: publish.php ORDER_NUMBER
declare(strict_types=1);

const ATTEMPTS = 8;

/** Sends until there is a verdict. Each message needs an idempotency key. */
function post(string $path, array $value): array
{
    $url = (getenv('GATEWAY_URL') ?: 'http://127.0.0.1:8080') . $path;
    $context = stream_context_create(['http' => [
        'method' => 'POST',
        'header' => ['Authorization: Bearer ' . getenv('GATEWAY_KEY'), 'Content-Type: application/json'],
        'content' => json_encode($value, JSON_THROW_ON_ERROR),
        'timeout' => 30,
        'ignore_errors' => true, // read the body of a 4xx or 5xx too
    ]]);
    for ($attempt = 1; ; $attempt++) {
        // With no answer these stay as they are: it may or may not be stored.
        [$code, $head, $text] = [0, '', 'no answer'];
        if ($stream = @fopen($url, 'r', context: $context)) {
            $head = implode("\n", stream_get_meta_data($stream)['wrapper_data']);
            $code = (int) explode(' ', $head)[1];
            $text = (string) stream_get_contents($stream);
            fclose($stream);
        }
        if (intdiv($code, 100) === 2 && is_array($answer = json_decode($text, true))) {
            return $answer;
        }
        $refused = intdiv($code, 100) === 4 && !in_array($code, [408, 429], true);
        if ($refused || $attempt === ATTEMPTS) {
            throw new RuntimeException($text);
        }
        sleep(preg_match('/^Retry-After: *(\d+)/mi', $head, $match) ? (int) $match[1] : 0);
        usleep(random_int(50_000, 100_000) * 2 ** $attempt);
    }
}

$order = (int) $argv[1];
$status = post('/v1/messages?wait=5s', [
    'routing_key' => 'demo',
    'body' => ['order' => $order],
    // The key comes from the event, so a second run is a repeat as well.
    'idempotency_key' => "order-$order-created",
]);
echo json_encode($status), "\n";
// A pending message is on the gateway's disk, and goes out without our help.
exit(in_array($status['status'], ['acked', 'pending'], true) ? 0 : 1);
